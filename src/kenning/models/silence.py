"""Tells the user for how long a provider has sent nothing."""

import asyncio

from kenning.protocol.events import Emit, Progress

LABEL = "Waiting for the model"
FIRST_SECONDS = 20
NEXT_SECONDS = 5


class Silence:
    def __init__(self, emit: Emit) -> None:
        self._emit, self._loop = emit, asyncio.get_running_loop()
        self._heard_at, self._is_shown = self._loop.time(), False
        self._timer = self._loop.call_later(FIRST_SECONDS, self._look)

    def feed(self, _: object) -> None:
        self._heard_at = self._loop.time()
        self._withdraw()

    def finish(self) -> None:
        self._timer.cancel()
        self._withdraw()

    def _look(self) -> None:
        if (seconds := self._loop.time() - self._heard_at) >= FIRST_SECONDS:
            self._is_shown = True
            self._emit(Progress(LABEL, round(seconds), unit="seconds"))
        self._timer = self._loop.call_later(NEXT_SECONDS, self._look)

    def _withdraw(self) -> None:
        if self._is_shown:
            self._is_shown = False
            self._emit(Progress(LABEL, finished=True, unit="seconds"))
