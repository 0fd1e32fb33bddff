"""MiniLM with its vectors kept on disk, since embedding ten long chats takes minutes."""

import hashlib
import os
import sqlite3
import threading
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from continuum.search.embedding.onnx import OnnxEmbedder

_DEFAULT = user_cache_path("continuum", appauthor=False) / "benchmark-vectors.db"


class CachedMiniLM:
    def __init__(self):
        self._model = model = OnnxEmbedder.minilm()
        self.name, self.dimensions, self.floor = model.name, model.dimensions, model.floor
        self.fetch, self.fits = model.fetch, model.fits
        path = Path(os.environ.get("BENCH_VECTORS", _DEFAULT))
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = threading.Lock()
        self._file = sqlite3.connect(path, 60, isolation_level=None, check_same_thread=False)
        self._file.execute("PRAGMA journal_mode = WAL")  # several processes share the file
        self._file.execute("PRAGMA synchronous = OFF")
        self._file.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector)")

    def embed(self, texts):
        with self._lock:
            matrix = np.stack([self._vector(text) for text in texts])
        return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)

    def _vector(self, text):
        digest = hashlib.sha256(text.encode()).digest()
        row = self._file.execute("SELECT vector FROM vectors WHERE digest = ?", [digest]).fetchone()
        if row is None:
            row = [self._model.embed([text])[0].astype("<f4").tobytes()]
            self._file.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?)", [digest, *row])
        return np.frombuffer(row[0], "<f4")
