"""A project's items as arrays, so that a search can score all of them at once."""

import numpy as np
from numpy.typing import NDArray

from kenning.features.memory.embedder import DIMENSIONS, Embedder, Vectors
from kenning.features.memory.storage.place import Place
from kenning.features.memory.storage.view import as_json
from kenning.store.database import transaction
from kenning.store.words import term

Rows = NDArray[np.int64]  # positions in the arrays
_BLOCK = 2048  # vectors converted at a time, so that they stay in the processor's cache


class Index:
    """Holds every active item of the project, whoever may see it. Not safe between threads."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._version = -1
        self._last_vector = 0
        self.keys: Rows = np.zeros(0, np.int64)  # ascending
        self.lengths: Rows = self.keys
        self.sources: Rows = self.keys  # of each link
        self.targets: Rows = self.keys
        self.embedded: NDArray[np.bool_] = np.zeros(0, bool)
        self._vectors = np.zeros((0, DIMENSIONS), np.int8)
        self._scales = np.zeros(0, np.float32)

    def refresh(self) -> None:
        db = self._place.db
        (version,) = db.execute("SELECT version FROM knowledge_version").fetchone()
        if version != self._version:
            self._read_items()
            self._version = version
        self._read_vectors()

    def rows_of(self, keys: Rows) -> Rows:
        rows = self._locate(keys)
        return rows[rows >= 0]

    def rows_with(self, word: str) -> Rows:
        sql = "SELECT group_concat(rowid) FROM item_words WHERE item_words MATCH ?"
        return self.rows_of(*self._columns(sql, term(word)))

    def similarity(self, vector: Vectors) -> Vectors:
        """Cosines. They mean nothing where `embedded` is false."""
        scores = np.empty(len(self.keys), np.float32)
        for start in range(0, len(scores), _BLOCK):
            block = self._vectors[start : start + _BLOCK].astype(np.float32)
            scores[start : start + _BLOCK] = np.einsum("ij,j->i", block, vector)
        return scores * self._scales

    def embed(self, embedder: Embedder, rows: Rows) -> None:
        db = self._place.db
        texts = db.execute(
            "SELECT key, text, note FROM items WHERE key IN (SELECT value FROM json_each(?))",
            (as_json(self.keys[rows].tolist()),),
        ).fetchall()
        if texts:
            vectors = embedder.embed([f"{text} {note}".strip() for _, text, note in texts])
            scaled = np.rint(vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True))
            with transaction(db):
                db.executemany(  # unless it was edited or forgotten meanwhile
                    "INSERT OR REPLACE INTO item_vectors (item, vector)"
                    " SELECT key, ? FROM items WHERE key = ? AND text = ? AND note = ?",
                    [
                        (v.astype(np.int8).tobytes(), *row)
                        for v, row in zip(scaled, texts, strict=True)
                    ],
                )
        self._read_vectors()
        self.embedded[rows] = True

    def _read_items(self) -> None:
        keys, lengths = self._columns(
            "SELECT group_concat(key), group_concat(word_count) FROM items"
            " INDEXED BY items_by_date WHERE project IN ('', ?) AND active",
            self._place.project,
        )
        order = np.argsort(keys)
        before = self._locate(keys[order])
        self.keys, self.lengths = keys[order], lengths[order]
        if self.embedded.any():
            (stored,) = self._columns("SELECT group_concat(item) FROM item_vectors")
            self.embedded = (before >= 0) & self.embedded[before] & np.isin(self.keys, stored)
            self._vectors, self._scales = self._vectors[before], self._scales[before]
        else:
            self.embedded = np.zeros(len(keys), bool)
            self._vectors = np.zeros((len(keys), DIMENSIONS), np.int8)
            self._scales = np.zeros(len(keys), np.float32)
        ends = self._columns("SELECT group_concat(source), group_concat(target) FROM item_links")
        sources, targets = map(self._locate, ends)
        inside = (sources >= 0) & (targets >= 0)
        self.sources, self.targets = sources[inside], targets[inside]

    def _read_vectors(self) -> None:
        db = self._place.db
        cursor = db.execute(
            "SELECT id, item, vector FROM item_vectors WHERE id > ? ORDER BY id",
            (self._last_vector,),
        )
        while batch := cursor.fetchmany(_BLOCK):
            ids, keys, blobs = zip(*batch, strict=True)
            rows = self._locate(np.array(keys))
            vectors = np.frombuffer(b"".join(blobs), np.int8).reshape(-1, DIMENSIONS)[rows >= 0]
            rows = rows[rows >= 0]
            self._vectors[rows], self.embedded[rows] = vectors, True
            self._scales[rows] = np.einsum("ij,ij->i", vectors, vectors, dtype=np.float32) ** -0.5
            self._last_vector = ids[-1]

    def _locate(self, keys: Rows) -> Rows:
        """-1 for a key that is not here."""
        if not len(self.keys):
            return np.full(len(keys), -1)
        rows = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[rows] == keys, rows, -1)

    def _columns(self, sql: str, *values: object) -> list[Rows]:
        """Numbers cross from SQLite as one text a column, ten times faster than as rows."""
        row = self._place.db.execute(sql, values).fetchone()
        return [np.fromstring(text or "", np.int64, sep=",") for text in row]
