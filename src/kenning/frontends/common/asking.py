"""Puts a question to the user during a one-shot run."""

import asyncio
import os
import select
import sys
import termios

from kenning.app.session import Session
from kenning.frontends.common.approval_words import KEYS, reason_of, saving_of, title_of
from kenning.frontends.common.plain import warn
from kenning.protocol.events import (
    Answer,
    Answered,
    ApprovalRequested,
    Choice,
    Event,
    Question,
    QuestionAsked,
)

_LOOK_SECONDS = 0.2  # how long a thread may outlast the question that it waits for


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._readers: list[object] = []

    @classmethod
    def open(cls) -> "Terminal | None":
        """None if nobody would see a question. Standard input may well be a pipe."""
        if not sys.stderr.isatty():
            return None
        if os.isatty(0):
            return cls(0)
        try:
            return cls(os.open("/dev/tty", os.O_RDONLY))
        except OSError:
            return None

    async def settle(self, session: Session, question: Question) -> None:
        asking = asyncio.create_task(self.ask(question))

        def withdraw(event: Event) -> None:
            if isinstance(event, Answered) and event.id == question.id:
                asking.cancel()

        unsubscribe = session.subscribe(withdraw)
        if question.id not in [waiting.id for waiting in session.waiting]:
            asking.cancel()
        await asyncio.wait([asking])
        unsubscribe()
        if not asking.cancelled():
            session.answer(question.id, asking.result().choice, asking.result().reason)

    async def ask(self, question: Question) -> Answer:
        termios.tcflush(self._descriptor, termios.TCIFLUSH)  # typing ahead must not answer it
        warn(_describe(question))
        if isinstance(question, QuestionAsked) and question.topic == "ask":
            return await self._ask_openly(question.choices)
        keys = {
            KEYS.get(choice.value, str(number)): choice
            for number, choice in enumerate(question.choices, 1)
        }
        values = {
            name: choice.value for key, choice in keys.items() for name in (key, choice.value)
        }
        menu = "  ".join(f"[{key}] {choice.label}" for key, choice in keys.items())
        hint = (
            " (after n, you can give a reason)"
            if isinstance(question, ApprovalRequested) or question.topic == "plan"
            else ""
        )
        while True:
            warn(menu + hint)
            word, _, reason = (await self.read_line() or "no").strip().partition(" ")
            choice = {"no": "no", **values}.get(word.lower().rstrip(",:"))
            if choice and (choice == "no" or not reason.strip()):  # else it begins a sentence
                return Answer(choice, reason.strip())

    async def _ask_openly(self, choices: list[Choice]) -> Answer:
        numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
        listed = [f"[{number}] {choice.label}" for number, choice in numbered.items()]
        warn(
            "\n".join([*listed, "Give a number, or your own words." if choices else "Your answer:"])
        )
        line = (await self.read_line()).strip()
        return Answer(numbered[line].value) if line in numbered else Answer("no", line)

    async def read_line(self) -> str:
        """A question can come while the prompt waits. The line goes to the newer of them."""
        self._readers.append(reader := object())
        print("> ", end="", file=sys.stderr, flush=True)
        try:
            while not (self._readers[-1] is reader and self._has_line(0)):
                await asyncio.to_thread(self._has_line, _LOOK_SECONDS)
            return os.read(self._descriptor, 4096).decode(errors="replace")
        except OSError:  # the window has been closed
            return ""
        finally:
            self._readers.remove(reader)

    def _has_line(self, seconds: float) -> bool:
        # Not the event loop's own wait, which on a Mac refuses /dev/tty.
        return bool(select.select([self._descriptor], [], [], seconds)[0])


def _describe(question: Question) -> str:
    diffs = [diff.text.rstrip() for diff in question.diffs]
    if not isinstance(question, ApprovalRequested):
        return "\n".join(filter(None, [question.detail, *diffs, question.text]))
    subject = f"$ {question.command}" if question.command else question.summary
    title = f"{title_of(question)} {reason_of(question)}".rstrip()
    shown = "" if subject in title else f"  {subject}"
    return "\n".join(filter(None, [*diffs, shown, title, saving_of(question)]))
