"""A question on the screen, and the state of its answer."""

import asyncio
import time
from collections.abc import Callable
from typing import Literal

from prompt_toolkit.buffer import Buffer
from rich.text import Text

from kenning.frontends.common.approval_words import KEYS, reason_of, saving_of, title_of
from kenning.frontends.terminal.drawing.rows import ACCENT, clip, exact, hanging, literal, wrap
from kenning.protocol.events import Answer, ApprovalRequested, Choice, Question
from kenning.protocol.words import shorten

# A key that was on its way when the question came must not answer it.
NOTICE_SECONDS = 0.3
PAUSE_SECONDS = 1.0  # in typing
ALONE_SECONDS = 0.6  # longer than between two letters of a word
REASON_LENGTH = 240  # it may quote the command, which is shown whole above it
LISTED = 12
SELECTED_ROWS = 3

_REASON = Choice("no, because", "No, and say what to do instead")
_OWN_WORDS = Choice(_REASON.value, "Type an answer")
_KEYS = {**KEYS, "auto": "a", _REASON.value: "r"}

Field = Literal["", "filter", "reason", "answer", "key", "URL"]


class Menu:
    def __init__(
        self,
        question: Question,
        field: Buffer,
        on_change: Callable[[], None],
        *,
        typing: Field = "",
    ) -> None:
        self.question = question
        self.answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self.topic = "approval" if isinstance(question, ApprovalRequested) else question.topic
        is_picker = self.topic == "pick"
        is_open = self.topic == "ask" and not question.choices
        self.typing: Field = typing or ("filter" if is_picker else "answer" if is_open else "")
        self.is_shown = False
        self.evidence_rows = 0
        self.show_at = time.monotonic() + (0 if is_picker else NOTICE_SECONDS)
        self._field, self._on_change = field, on_change
        self._held: tuple[str, asyncio.TimerHandle] | None = None  # a key that may be an answer
        self._selected: Choice | None = None
        self._choices = [
            *question.choices,
            *([_REASON] if self.topic in ("approval", "plan") else []),
            *([_OWN_WORDS] if self.topic == "ask" else []),
        ]
        self._keys = {
            choice.value: _KEYS.get(choice.value, str(number))
            for number, choice in enumerate(self._choices, 1)
        }
        if self.topic == "ask":  # the model's words are no keys of ours
            self._keys |= {one.value: str(n) for n, one in enumerate(question.choices, 1)}
        field.reset()

    def wait_for_pause(self, typed_at: float) -> None:
        self.withdraw_key()
        self.is_shown = False
        self.show_at = max(self.show_at, typed_at + PAUSE_SECONDS)

    def press(self, key: str) -> str:
        """Returns what turns out to be typing. A key answers only if no other follows it."""
        if self._held:
            return self.withdraw_key() + key
        choice = next((c for c in self._choices if self._keys[c.value] == key.lower()), None)
        if choice is None:
            return key
        self._selected = choice
        self._held = key, asyncio.get_running_loop().call_later(ALONE_SECONDS, self._take_held)
        return ""

    @property
    def holds_key(self) -> bool:
        return self._held is not None

    def withdraw_key(self) -> str:
        """Returns the key that was about to answer, if there is one."""
        if not self._held:
            return ""
        key, self._selected = self._held[0], None
        self._release()
        return key

    def move(self, step: int) -> None:
        self._release()
        if listed := self._listed():
            current = self.current
            index = listed.index(current) + step if current else min(step, 0)
            self._selected = listed[index % len(listed)]

    def enter(self) -> None:
        self._release()
        if self.typing not in ("", "filter"):
            self._settle(Answer("no", self._field.text.strip()))
        elif choice := self.current:
            self._choose(choice)

    def back(self, *, in_turn: bool) -> bool:
        """For Escape. False if there is nothing to back out of but the turn itself."""
        self._release()
        if self.typing in ("reason", "answer") and self.question.choices:
            self.typing = ""
        elif in_turn and self.topic in ("approval", "guard"):
            return False
        else:
            self._settle(Answer("no"))
        return True

    def rows(self, width: int, height: int) -> list[Text]:
        rows = hanging(Text("? ", "bold yellow"), self._title(), width)
        if self.typing not in ("", "filter"):
            return rows
        if self.evidence_rows and self.evidence_rows + len(rows) + len(self._choices) > height:
            warning = Text(
                f"It is {self.evidence_rows:,} lines long: scroll up for the start.", "yellow"
            )
            rows += hanging(Text("  "), warning, width)
        if self.typing:
            return rows + self._picker_rows(
                width, max(min(LISTED, height - len(rows) - SELECTED_ROWS), 1)
            )
        current = self.current
        for choice in self._choices:
            key = (self._keys[choice.value], f"bold {ACCENT}")
            mark = Text.assemble("› " if choice == current else "  ", key, "  ")
            rows += hanging(mark, literal(choice.label, "bold" if choice == current else ""), width)
        if isinstance(self.question, ApprovalRequested) and (saving := saving_of(self.question)):
            rows += hanging(Text("  "), Text(shorten(exact(saving), 3 * width), "dim"), width)
        return rows

    def _take_held(self) -> None:
        self.enter()
        self._on_change()

    def _release(self) -> None:
        if self._held:
            self._held[1].cancel()
            self._held = None

    def _title(self) -> Text:
        question = self.question
        if isinstance(question, ApprovalRequested):
            why = Text(f" {shorten(exact(reason_of(question)), REASON_LENGTH)}", "dim")
            return Text.assemble(Text(exact(title_of(question)), "bold"), why)
        return literal(question.text, "bold")

    def _picker_rows(self, width: int, room: int) -> list[Text]:
        listed, current = self._listed(), self.current
        if current is None:
            return wrap(Text("  Nothing matches.", "dim"), width)
        first = max(listed.index(current) - room + 1, 0)
        rows, visible = [], listed[first : first + room]
        for choice in visible:
            if choice == current:
                style = f"bold {ACCENT}"
                rows += hanging(Text("› ", style), literal(choice.label, style), width)[
                    :SELECTED_ROWS
                ]
            else:
                rows.append(clip(literal(f"  {choice.label}"), width))
        hidden = len(listed) - first - len(visible)
        return [*rows, Text(f"  … {hidden} more", "dim")] if hidden else rows

    def _listed(self) -> list[Choice]:
        words = self._field.text.lower().split() if self.typing == "filter" else []
        return [c for c in self._choices if all(w in f"{c.label} {c.value}".lower() for w in words)]

    @property
    def current(self) -> Choice | None:
        """Only a picker starts with a selection: a stray Enter must not approve anything."""
        listed = self._listed()
        if self._selected in listed:
            return self._selected
        return listed[0] if listed and self.typing == "filter" else None

    def _choose(self, choice: Choice) -> None:
        if choice.value == _REASON.value:
            self.typing = "reason" if choice is _REASON else "answer"
        else:
            self._settle(Answer(choice.value))

    def _settle(self, answer: Answer) -> None:
        self.is_shown = False
        self._field.reset()
        if not self.answer.done():
            self.answer.set_result(answer)
