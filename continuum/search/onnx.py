"""Sentence embeddings through ONNX Runtime, from the Hugging Face hub or a folder."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

_MINILM = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_MOST_TOKENS = 256


class OnnxEmbedder:
    def __init__(self, name: str, source: str, dimensions: int, floor: float) -> None:
        self.name = name
        self.dimensions = dimensions
        self.floor = floor  # the cosine below which two texts are unrelated
        self._source = source
        self._paths: list[str] = []
        self._loading = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None

    @classmethod
    def minilm(cls) -> Self:
        return cls("minilm", os.environ.get("CONTINUUM_MINILM_PATH") or _MINILM, 384, 0.3)

    def fetch(self) -> None:
        """Find the model's files, downloading them once if need be."""
        if self._paths:
            return
        if self._source != _MINILM:
            self._paths = [str(Path(self._source, name).resolve(strict=True)) for name in _FILES]
            return
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = [try_to_load_from_cache(self._source, name) for name in _FILES]
        self._paths = [
            path if isinstance(path, str) else hf_hub_download(self._source, name)
            for name, path in zip(_FILES, cached, strict=True)
        ]

    def _load(self) -> tuple[Any, Any]:
        with self._loading:
            if self._loaded is None:
                import onnxruntime
                from tokenizers import Tokenizer

                self.fetch()
                onnxruntime.disable_telemetry_events()
                options = onnxruntime.SessionOptions()
                options.log_severity_level = 3
                options.intra_op_num_threads = min(4, os.cpu_count() or 1)
                options.add_session_config_entry("session.intra_op.allow_spinning", "0")
                session = onnxruntime.InferenceSession(
                    self._paths[0], options, providers=["CPUExecutionProvider"]
                )
                self._loaded = session, Tokenizer.from_file(self._paths[1]).compile()
            return self._loaded

    def embed(self, texts: Sequence[str]) -> Any:
        import numpy as np
        from tokenizers import Truncation

        session, tokenizer = self._load()
        inputs = {each.name for each in session.get_inputs()}
        truncation = Truncation(max_length=_MOST_TOKENS)
        rows = []
        # One text a run: a quantised model scales by the batch, so a batch would change vectors.
        for text in texts:
            tokens = tokenizer.encode(text, padding=None, truncation=truncation).ids
            ids = np.array([tokens], np.int64)
            feed = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            states = session.run(None, {name: feed[name] for name in inputs})[0]
            rows.append(states[0].mean(axis=0))
        return np.stack(rows)
