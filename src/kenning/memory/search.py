"""Finds the items that bear on a query."""

import threading
import time

import numpy as np

from kenning.memory import ranking
from kenning.memory.embedder import Embedder, NoEmbedderError, load_embedder
from kenning.memory.index import Index, Rows
from kenning.memory.items import Filter, Found, Hit
from kenning.memory.place import Place
from kenning.memory.view import ADMITTED, CONFINED, IN_PROJECT, View, condition
from kenning.memory.words import query_words
from kenning.protocol.events import Emit

MAX_QUERY_CHARACTERS = 4000
MIN_COSINE = 0.2  # below this, and with no word in common, an item has nothing to do with a query
_BATCH = 16


class Searcher:
    """One a project. Any thread may call it, and they take turns."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._index = Index(place)
        self._lock = threading.Lock()

    def search(
        self,
        view: View,
        query: str,
        only: Filter,
        limit: int,
        *,
        meaning: bool,
        patience: float,
        emit: Emit,
    ) -> Found:
        embedder, notice = None, ""
        with self._lock:
            index = self._index
            index.refresh()
            visible = self._visible(view, only)
            if not (visible.any() and query.strip()):
                return Found([])
            try:
                embedder = self._embedder(emit) if meaning else None
            except NoEmbedderError as error:
                notice = str(error)
            words = ranking.word_scores(
                index, visible, [index.rows_with(w) for w in query_words(query)]
            )
            scores, related = ranking.standardised(words, visible), words > 0
            if embedder:
                self._catch_up(embedder, np.flatnonzero(~index.embedded), patience)
                cosines = index.similarity(embedder.embed([query])[0])
                scores += ranking.standardised(cosines, visible & index.embedded) * index.embedded
                related |= index.embedded & (cosines > MIN_COSINE)
            scores = ranking.with_links(index, scores * visible)
            rows = [row for row in np.argsort(-scores)[:limit] if visible[row] and related[row]]
            return Found(
                [Hit(item, 0, "words") for item in view.by_keys(index.keys[rows].tolist())], notice
            )

    def embed_backlog(self, seconds: float, emit: Emit) -> int:
        with self._lock:
            self._index.refresh()
            self._catch_up(self._embedder(emit), np.flatnonzero(~self._index.embedded), seconds)
            return int((~self._index.embedded).sum())

    def _embedder(self, emit: Emit) -> Embedder:
        return load_embedder(offline=self._place.settings.offline, emit=emit)

    def _catch_up(self, embedder: Embedder, rows: Rows, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for start in range(0, len(rows), _BATCH):
            self._index.embed(embedder, rows[start : start + _BATCH])
            if time.monotonic() > deadline:
                return

    def _visible(self, view: View, only: Filter) -> ranking.Mask:
        everything = only == Filter()
        if everything:  # few items are confined, so it is quicker to ask which are hidden
            hidden = f"{IN_PROJECT} AND active AND {CONFINED} AND NOT ({ADMITTED})"
            keys = [
                key
                for (key,) in view.run(
                    f"SELECT key FROM items i INDEXED BY items_confined WHERE {hidden}"
                )
            ]
        else:
            where, values = condition(only)
            keys = view.keys(where, **values)
        visible = np.full(len(self._index.keys), everything)
        visible[self._index.rows_of(np.array(keys, np.int64))] = not everything
        return visible
