"""Finds the items that bear on a query."""

import threading
import time

import numpy as np

from kenning.features.memory.embedder import Embedder, NoEmbedderError, load_embedder
from kenning.features.memory.ranking import Mask, Ranking
from kenning.features.memory.storage.index import Index
from kenning.features.memory.storage.place import Place
from kenning.features.memory.storage.view import View
from kenning.protocol.events import Emit
from kenning.protocol.knowledge import SMALL_BACKLOG, Filter, Found, Hit
from kenning.protocol.words import counted, valid_unicode
from kenning.store.words import query_words

MAX_QUERY_CHARACTERS = 4000
_BATCH = 8


class Searcher:
    """One a project. Any thread may call it, and they take turns."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._index = Index(place)
        self._lock = threading.Lock()

    def search(
        self, view: View, query: str, only: Filter, limit: int, patience: float, emit: Emit
    ) -> Found:
        if len(query) > MAX_QUERY_CHARACTERS:
            query = f"{query[: MAX_QUERY_CHARACTERS // 2]} {query[-MAX_QUERY_CHARACTERS // 2 :]}"
        query = valid_unicode(query).strip()
        with self._lock:
            index = self._index
            index.refresh()
            visible = self._visible(view, only)
            if not (visible.any() and query and limit > 0):
                return Found([], int(visible.sum()))
            ranking = Ranking(
                index, visible, {word: index.rows_with(word) for word in query_words(query)}
            )
            try:
                notice = self._add_meaning(ranking, query, patience, emit)
            except NoEmbedderError as error:
                notice = str(error)
            best = {int(index.keys[row]): (score, why) for row, score, why in ranking.best(limit)}
        hits = [Hit(item, *best[item.key]) for item in view.by_keys(best)]
        return Found(hits, int(visible.sum()), notice)

    def backlog(self) -> int:
        with self._lock:
            self._index.refresh()
            return self._missing()

    def embed_backlog(self, seconds: float, emit: Emit) -> int:
        """Returns how many items are left."""
        if not self.backlog():
            return 0
        embedder = self._embedder(emit)
        with self._lock:
            self._catch_up(embedder, seconds)
            return self._missing()

    def _add_meaning(self, ranking: Ranking, query: str, patience: float, emit: Emit) -> str:
        """Returns what the user should know about it."""
        if self._missing() <= SMALL_BACKLOG:
            self._catch_up(self._embedder(emit), patience)
        if self._index.embedded.any():
            vector = self._embedder(emit).embed_stressing(query, ranking.stress)
            ranking.add_meaning(self._index.similarity(vector), _latin_share(query))
        if not (missing := self._missing()):
            return ""
        return f"{counted(missing, 'item')} can be found only by words so far. `ken memory index` embeds them."

    def _missing(self) -> int:
        return int(np.count_nonzero(~self._index.embedded))

    def _embedder(self, emit: Emit) -> Embedder:
        return load_embedder(offline=self._place.settings.offline, emit=emit)

    def _catch_up(self, embedder: Embedder, seconds: float) -> None:
        """Newest first."""
        deadline, rows = time.monotonic() + seconds, np.flatnonzero(~self._index.embedded)[::-1]
        for start in range(0, len(rows), _BATCH):
            self._index.embed(embedder, rows[start : start + _BATCH])
            if time.monotonic() > deadline:
                return

    def _visible(self, view: View, only: Filter) -> Mask:
        unfiltered = only == Filter()
        # Few items are confined, so without a filter it is quicker to ask which are hidden.
        exceptions = view.hidden_keys() if unfiltered else view.keys_of(only)
        visible = np.full(len(self._index.keys), unfiltered)
        visible[self._index.rows_of(np.array(exceptions, np.int64))] = not unfiltered
        return visible


def _latin_share(query: str) -> float:
    """The model knows English. To it, all texts in another script are much alike."""
    letters = [letter for letter in query if letter.isalpha()]
    return sum(letter < "\u0250" for letter in letters) / max(len(letters), 1)
