"""Tries again after a passing failure, without showing any text twice."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable

from kenning.models.dialects.base import Delta
from kenning.protocol.errors import ModelError
from kenning.protocol.events import Emit, ReasoningDelta, ReplyDiscarded, Retrying, TextDelta
from kenning.protocol.messages import Message

MAX_RETRIES = 5
FIRST_DELAY_SECONDS = 0.5
MAX_WAIT_SECONDS = 300

log = logging.getLogger(__name__)


class _Replay:
    """Holds back a retry's deltas for as long as they repeat what was already shown."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._shown: list[Delta] = []
        self._held: list[Delta] = []
        self._expected: dict[type[Delta], str] = {}

    def restart(self) -> None:
        self._held = []
        self._expected = {
            kind: "".join(delta.text for delta in self._shown if type(delta) is kind)
            for kind in (ReasoningDelta, TextDelta)
        }

    def add(self, delta: Delta) -> None:
        expected = self._expected.get(type(delta), "")
        if not any(self._expected.values()):
            self._show(delta)
            return
        self._held.append(delta)
        if not (expected.startswith(delta.text) or (expected and delta.text.startswith(expected))):
            self.settle()
            return
        self._expected[type(delta)] = expected[len(delta.text) :]
        if fresh := delta.text[len(expected) :]:
            self._show(type(delta)(fresh))

    def settle(self) -> None:
        """If this attempt has not repeated all that was shown, shows it in place of that."""
        if any(self._expected.values()):
            self._emit(ReplyDiscarded())
            held, self._held, self._shown, self._expected = self._held, [], [], {}
            for delta in held:
                self._show(delta)

    def conclude(self, reply: Message) -> None:
        """Makes what was shown equal to the reply, which may have been held back or reread."""
        self.settle()
        shown = "".join(delta.text for delta in self._shown if isinstance(delta, TextDelta))
        if shown.strip() and not reply.text.startswith(shown):
            self._emit(ReplyDiscarded())
            if reply.reasoning:
                self._emit(ReasoningDelta(reply.reasoning))
            shown = ""
        if rest := reply.text.removeprefix(shown):
            self._emit(TextDelta(rest))

    def _show(self, delta: Delta) -> None:
        self._shown.append(delta)
        self._emit(delta)


async def with_retries(
    attempt: Callable[[Callable[[Delta], None]], Awaitable[Message | None]],
    emit: Emit,
    retries: int = MAX_RETRIES,
) -> Message:
    """Repeats an attempt that fails. One that gives None is repeated at once."""
    replay, number = _Replay(emit), 0
    while True:
        try:
            if reply := await attempt(replay.add):
                replay.conclude(reply)
                return reply
        except ModelError as error:
            number += 1
            log.warning("Attempt %d failed (%s): %s", number, error.fault, error)
            if error.fault not in ("transient", "bad_call") or number > retries:
                raise
            delay = error.retry_after
            if delay is None:
                delay = FIRST_DELAY_SECONDS * 2 ** (number - 1) * random.uniform(0.75, 1)
            if delay > MAX_WAIT_SECONDS:
                raise ModelError(
                    f"{error} The provider asks to wait {delay / 60:.0f} minutes."
                ) from error
            emit(Retrying(str(error), number, round(delay, 1)))
            await asyncio.sleep(delay)
        replay.restart()
