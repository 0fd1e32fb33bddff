"""Hashed term vectors: no model and no download. Stores keep them, so the recipe cannot change."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from continuum.text.terms import STOP_WORDS

_DIMENSIONS = 1024
_WORD = re.compile(r"\w+(?:'\w+)?")
_PLACES = 2  # for each feature, so that one collision does not make two texts alike


def _rarity(word: str) -> float:
    """Stands in for inverse document frequency: in any language, common words are short.

    A count over the store would change every stored vector with each write.
    """
    if word in STOP_WORDS or word.partition("'")[0] in STOP_WORDS:
        return 0.1
    return math.log(1 + min(len(word.encode()), 10))


@lru_cache(maxsize=20_000)
def _features(word: str) -> tuple[Any, Any]:
    """The places and weights of a word and its pieces, which it shares with its other forms."""
    import numpy as np

    marked = f"<{word}>"
    sizes = (3, 4) if len(word.encode()) < 3 * len(word) else (2, 3)  # CJK words are short
    pieces = [marked[at : at + n] for n in sizes for at in range(len(marked) - n + 1)]
    hashes = b"".join(
        blake2b(piece.encode(), digest_size=2 * _PLACES).digest() for piece in (marked, *pieces)
    )
    codes = np.frombuffer(hashes, "<u2")
    signs = np.where(codes >> 15, np.float32(1), np.float32(-1))
    return codes % _DIMENSIONS, signs * np.float32(_rarity(word) / math.sqrt(len(codes)))


class TfidfEmbedder:
    name = "tfidf"
    dimensions = _DIMENSIONS
    floor = 0.2
    free = True
    lexical = True  # BM25 ranks shared words better, so search turns to it only without any

    def embed(self, texts: Sequence[str]) -> Any:
        import numpy as np

        rows = np.zeros((len(texts), _DIMENSIONS), np.float32)
        for row, text in zip(rows, texts, strict=True):
            folded = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
            for word, count in Counter(_WORD.findall(folded)).items():
                places, weights = _features(word[:200])
                np.add.at(row, places, weights * np.float32(1 + math.log(count)))
        return rows
