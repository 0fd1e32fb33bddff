"""Sentence embeddings through ONNX Runtime, from the Hugging Face hub or a folder."""

import json
import os
import re
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from continuum.model.errors import InvalidInput
from continuum.search.embedding.prefixes import NONE, required_by
from continuum.search.embedding.tokens import Tokens

_GRAPHS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
_TOKENIZER = "tokenizer.json"
_CONFIGS = (
    "tokenizer_config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(\w.*\.onnx))?")

_MINILM = "Xenova/all-MiniLM-L6-v2"
_MINILM_GRAPH = "onnx/model_quantized.onnx"
# Stores hold this revision's vectors, so a later upload must not take its place.
_MINILM_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_MINILM_TOKENS = 256
_MOST_TOKENS = 512
_MARKS = 3  # the most tokens that a tokenizer adds around a text


def _hub_cache() -> Path:
    """Where the hub's library says that it keeps its downloads."""
    caches = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    home = os.environ.get("HF_HOME", f"{caches}/huggingface")
    return Path(os.environ.get("HF_HUB_CACHE", f"{home}/hub")).expanduser()


class Files(NamedTuple):
    graph: str
    tokenizer: str
    config: dict[str, Any]  # the model's configuration files, merged


class Source(NamedTuple):
    """A folder or a hub name, and the graph to take from it if not the usual one."""

    place: Path | str
    graph: str | None = None
    revision: str | None = None  # a commit on the hub; None takes the newest

    @classmethod
    def parse(cls, text: str) -> "Source":
        path = Path(text).expanduser().absolute()
        if path.is_dir():
            return cls(path.resolve())
        if path.is_file():
            root = path.parent if (path.parent / _TOKENIZER).exists() else path.parent.parent
            return cls(root.resolve(), path.relative_to(root).as_posix())
        if match := _HUB_NAME.fullmatch(text):
            return cls(match[1], match[2])
        raise InvalidInput(f"embedder names {text!r}, which is neither a folder nor owner/model.")

    def __str__(self) -> str:
        return f"{self.place}/{self.graph}" if self.graph else str(self.place)

    def files(self, *, configured: bool = True) -> Files:
        """Downloads them once if need be. A model that is in the cache needs no network."""
        graphs = (self.graph,) if self.graph else _GRAPHS
        cached = any(map(self._at_hand, graphs)) and self._at_hand(_TOKENIZER)
        find = self._at_hand if cached or isinstance(self.place, Path) else self._from_hub
        config: dict[str, Any] = {}
        for path in filter(None, map(find, _CONFIGS if configured else ())):
            config |= json.loads(Path(path).read_bytes())
        name = next(filter(find, graphs), "")
        if name and configured:
            find(f"{name}_data")  # the weights of a graph over 2 GB
        # The tokenizer comes last, so that a cache which has it has all the rest.
        if not name or (tokenizer := find(_TOKENIZER)) is None:
            raise FileNotFoundError(f"{self.place} lacks {_TOKENIZER if name else graphs[0]}.")
        return Files(str(self._at_hand(name)), tokenizer, config)

    def _at_hand(self, name: str) -> str | None:
        if isinstance(self.place, Path):
            return str(path) if (path := self.place / name).is_file() else None
        if self.revision is not None:
            # The hub's library takes a quarter of a second to import, on every command.
            folder = "--".join(["models", *self.place.split("/")])
            path = _hub_cache() / folder / "snapshots" / self.revision / name
            if path.is_file():
                return str(path)
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.place, name, revision=self.revision)
        return cached if isinstance(cached, str) else None

    def _from_hub(self, name: str) -> str | None:
        """None if the hub has no such file. A hub that is out of reach raises."""
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError

        try:
            place = str(self.place)
            return self._at_hand(name) or hf_hub_download(place, name, revision=self.revision)
        except EntryNotFoundError as error:
            reply = getattr(error, "response", getattr(error.__cause__, "response", None))
            if reply is None or reply.status_code not in (403, 404):
                raise
            return None


def _pooled(states: Any, config: Mapping[str, Any]) -> Any:
    """One text's vector from those of its tokens, in the way that the model was trained."""
    if states.ndim == 1:
        return states
    mode = config.get("pooling_mode")
    if mode == "cls" or config.get("pooling_mode_cls_token"):
        return states[0]
    if mode == "lasttoken" or config.get("pooling_mode_lasttoken"):
        return states[-1]
    if mode == "max" or config.get("pooling_mode_max_tokens"):
        return states.max(axis=0)
    return states.mean(axis=0)


class OnnxEmbedder:
    free = True

    def __init__(
        self, name: str, source: Source, dimensions: int = 0, floor: float | None = None
    ) -> None:
        self.name = name
        self.dimensions = dimensions
        self.floor = floor  # the cosine below which two texts are unrelated
        self.prefixes = NONE if name == "minilm" else required_by(str(source))
        self._source = source
        self._files: Files | None = None
        self._loading = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None

    @classmethod
    def minilm(cls) -> Self:
        folder = os.environ.get("CONTINUUM_MINILM_PATH")
        source = Source(Path(folder) if folder else _MINILM, _MINILM_GRAPH, _MINILM_REVISION)
        return cls("minilm", source, 384, 0.3)

    @classmethod
    def named(cls, text: str) -> Self:
        source = Source.parse(text)
        embedder = cls(f"onnx:{source}", source)
        if isinstance(source.place, Path):
            try:
                embedder.fetch()
            except (OSError, ValueError) as error:
                raise InvalidInput(f"embedder is not an ONNX sentence model: {error}") from None
        return embedder

    def fetch(self) -> Files:
        """Find the model's files, downloading them once if need be."""
        if self._files is None and self.name == "minilm":
            files = self._source.files(configured=False)
            self._files = files._replace(config={"max_seq_length": _MINILM_TOKENS})
        elif self._files is None:
            self._files = self._source.files()
        return self._files

    def _load(self) -> tuple[Any, Any]:
        with self._loading:
            if self._loaded is None:
                # Its import writes a device id and an event database into the user's home,
                # before there is a chance to call `disable_telemetry_events`.
                os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
                # It also imports numpy from the inside out, which fails while another thread does.
                import numpy  # noqa: F401
                import onnxruntime

                files = self.fetch()
                onnxruntime.disable_telemetry_events()
                options = onnxruntime.SessionOptions()
                options.log_severity_level = 3
                options.intra_op_num_threads = min(4, os.cpu_count() or 1)
                options.add_session_config_entry("session.intra_op.allow_spinning", "0")
                session = onnxruntime.InferenceSession(
                    files.graph, options, providers=["CPUExecutionProvider"]
                )
                self._loaded = session, Tokens(files.tokenizer)
            return self._loaded

    def preload(self) -> None:
        self._load()

    def embed(self, texts: Sequence[str]) -> Any:
        return self._run(texts, "document", "passage")

    def embed_queries(self, texts: Sequence[str]) -> Any:
        return self._run(texts, "query")

    @property
    def symmetric(self) -> bool:
        """Whether a text has the same vector as a query and as a document."""
        return self._prompt("query") == self._prompt("document", "passage")

    def fits(self, text: str) -> bool:
        """Whether the model reads all of a document, with its prompt and its marks."""
        prompted = self._prompt("document", "passage") + text
        if text.isascii() and len(prompted) + _MARKS <= self._longest():
            return True
        _, tokenizer = self._load()
        return len(tokenizer.ids(prompted)) <= self._longest()

    def _prompt(self, *names: str) -> str:
        prompts = self.fetch().config.get("prompts") or {}
        usual = self.prefixes.query if "query" in names else self.prefixes.document
        return next(filter(None, map(prompts.get, names)), usual)

    def _longest(self) -> int:
        config = self.fetch().config
        longest = config.get("max_seq_length") or config.get("model_max_length") or _MOST_TOKENS
        return int(min(longest, _MOST_TOKENS))

    def _run(self, texts: Sequence[str], *prompts: str) -> Any:
        import numpy as np

        (session, tokenizer), config = self._load(), self.fetch().config
        prompt = self._prompt(*prompts)
        longest = self._longest()
        inputs = {i.name: np.int32 if "int32" in i.type else np.int64 for i in session.get_inputs()}
        outputs = [each.name for each in session.get_outputs()]
        output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        rows = []
        # One text a run: a quantised model scales by the batch, so a batch would change vectors.
        for text in texts:
            ids = tokenizer.ids(prompt + text, longest)
            feed = {
                "input_ids": ids,
                "attention_mask": [1] * len(ids),
                "token_type_ids": [0] * len(ids),
                "position_ids": range(len(ids)),
            }
            given = {name: np.array([feed[name]], kind) for name, kind in inputs.items()}
            rows.append(_pooled(session.run([output], given)[0][0], config))
        return np.stack(rows)
