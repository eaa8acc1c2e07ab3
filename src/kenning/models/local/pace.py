"""Turns the engine's reports into progress: how far it has read, and how fast it goes."""

import time
from typing import Any

from kenning.protocol.events import Emit, Progress

READING, WRITING = "Reading", "Writing"
QUIET_SECONDS = 1.0  # between reports, and before the first


class Pace:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._shown = ""  # the label that is not finished yet
        self._shown_at = time.monotonic()

    def feed(self, event: dict[str, Any]) -> None:
        timings = event.get("timings") or {}
        if read := event.get("prompt_progress"):
            done, total = read["processed"] - read["cache"], read["total"] - read["cache"]
            rate = 1000 * done / read["time_ms"] if read["time_ms"] else 0
            if done < total:
                self._show(Progress(READING, done, total, unit="tokens", rate=round(rate, 1)))
        elif timings.get("predicted_n", 0) > 1:
            rate = round(timings["predicted_per_second"], 1)
            self._show(Progress(WRITING, timings["predicted_n"], unit="tokens", rate=rate))

    def finish(self) -> None:
        if self._shown:
            self._emit(Progress(self._shown, finished=True, unit="tokens"))
            self._shown = ""

    def _show(self, progress: Progress) -> None:
        if progress.label != self._shown:
            self.finish()
        is_long_read = progress.total > 200 and not progress.done
        if is_long_read or time.monotonic() - self._shown_at >= QUIET_SECONDS:
            self._shown, self._shown_at = progress.label, time.monotonic()
            self._emit(progress)
