"""What the index keeps of one entry: its terms, and one value for each column.

All of it may be stored and read by another process, so nothing here may depend on the process.
"""

import math
import re
from collections import Counter
from datetime import date
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from continuum.model import speech
from continuum.model.ageing import never_forgotten
from continuum.model.entry import RESERVED_KINDS
from continuum.model.record import Record
from continuum.search import traits, worth
from continuum.text import dates, languages
from continuum.text import terms as analyzer

_DAY = 86400
_LONGEST_MENTION = 8  # days; "next month" tells nothing of any one of its days
# No word starts with one of these, so a term that does is apart from the words of the text.
LABEL = "@"  # a word that says whose or what the entry is
TAG = "="  # a whole tag
LANGUAGE = "~"  # a language that the entry was stemmed in
DAY = "#"  # a day that the entry speaks of, as "tomorrow" does
IN_KEY_ONLY = 0  # the count of a term that is in the key and nowhere else
FULL_WORTH = 255
SIZE_STEPS = 12  # an entry's size goes up by this much when its number of terms doubles
_LEADING_LABEL = re.compile(r"([A-Z][\w .'-]{0,30}): ")  # as in "Ana: I moved" or "Port: 5432"
_RANDOM = re.compile(r"[0-9a-f]{8}[0-9a-f-]{4,}")  # a digest, a UUID or a made-up key

# The columns that change only with an entry's text. `describe` gives a value for each.
COLUMNS: dict[str, Any] = {
    "fingerprint": np.int64,
    "key": np.int64,  # the key's fingerprint
    "size": np.uint8,
    "traits": np.uint8,
    "voice": np.uint8,
    "worth": np.uint8,
    "chatter": np.bool_,
    "when": np.float64,
    "lasting": np.bool_,  # it needs no close match, even if an earlier release forgot it
}


class Features(NamedTuple):
    terms: Counter[str]
    columns: dict[str, Any]


def describe(record: Record) -> Features:
    text = record.text
    words = text.lower().split()
    found = analyzer.terms(text)
    counts = Counter(found)
    columns = {
        "fingerprint": analyzer.fingerprint(text),
        "key": analyzer.fingerprint(record.key),
        "size": round(SIZE_STEPS * math.log2(len(found) or 1)),
        "traits": traits.traits(text, words, found),
        "voice": worth.voice_of(record),
        "worth": round(FULL_WORTH * worth.of(record)),
        "chatter": worth.is_chatter(record),
        "when": record.when,
        "lasting": never_forgotten(record),
    }
    for language in languages.of(text, words):
        stem = languages.stemmer(language)
        counts |= Counter(analyzer.foreign_stem(word, stem) for word in analyzer.words(text))
        counts[LANGUAGE + language] = 1
    _add_labels(counts, record)
    if record.by_user:
        for _, _, first, last in speech.dates_of(record):
            counts.update(dict.fromkeys(day_terms(first, last, _LONGEST_MENTION), 1))
            if first == last:  # as if it had been written out, to rank beside dates that were
                for term in analyzer.terms(f"{first.day} {dates.MONTHS[first.month - 1]}"):
                    counts.setdefault(term, 1)
    return Features(counts, columns)


def day_terms(first: date, last: date, most: int) -> list[str]:
    """The term of each of these days. There are none for a span of more than `most`."""
    days = range(first.toordinal(), last.toordinal() + 1)
    return [f"{DAY}{day}" for day in days] if len(days) <= most else []


def _add_labels(counts: Counter[str], record: Record) -> None:
    """An entry is also found by its tags, the headings that it was imported under, and its key."""
    labels = list(record.tags)
    leading = _LEADING_LABEL.match(record.text)
    if leading:
        labels.append(leading[1])
    headings = section(record)
    if headings:
        labels.append(headings.rpartition(" > ")[2])
        for term in analyzer.name_terms(headings):
            counts.setdefault(term, 1)
    for label in labels:
        for term in analyzer.name_terms(label):
            counts.setdefault(term, 1)
            counts[LABEL + term] = 1
    for tag in record.tags:
        counts[TAG + tag.casefold()] = 1
    # The keys of debates, themes and adapters' items are made up by Continuum, and say nothing.
    if record.kind not in RESERVED_KINDS and record.search_text is None:
        name = _RANDOM.sub("", record.key)
        if len(name) > 2 and not name.isdigit():
            for term in analyzer.terms(name):
                counts.setdefault(term, IN_KEY_ONLY)


def section(record: Record) -> str:
    """The headings above an imported entry, as in "Servers > Staging", or an empty text."""
    headings = record.metadata.get("section") if record.metadata else None
    return headings if isinstance(headings, str) else ""


def conversation(record: Record) -> int:
    """A number that the turns of one conversation share, or 0 for an entry that is no turn."""
    if record.author is None:
        return 0
    day = None if record.occurred_at is None else int(record.occurred_at // _DAY)
    name = repr((record.session, day)).encode()
    return int.from_bytes(blake2b(name, digest_size=7).digest()) + 1


def sources(record: Record) -> tuple[object, ...]:
    """All that `describe` and `conversation` read. While it stays equal, an entry keeps its row."""
    place = (record.session, record.position) if record.author else None
    speaker = record.author, record.role, record.frame
    return record.text, speaker, record.when, place, record.tags, record.kind, section(record)
