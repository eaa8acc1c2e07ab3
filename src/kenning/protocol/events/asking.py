"""Events that wait for `Session.answer(id, choice)`."""

import os
from typing import Literal

from msgspec import Struct

from kenning.protocol.events.base import BaseEvent
from kenning.protocol.messages import FileDiff


def new_question_id() -> str:
    return os.urandom(4).hex()


Topic = Literal["trust", "plan", "guard", "undo", "pick", "confirm"]


class Choice(Struct, frozen=True):
    value: str
    label: str


class Answer(Struct, frozen=True):
    choice: str
    reason: str = ""


class ApprovalRequested(BaseEvent, frozen=True):
    """A call needs permission. Choices are among `yes`, `no`, `always`, `never`, `all_edits`."""

    id: str
    call_id: str
    tool: str
    summary: str
    reason: str  # why the gate asks
    choices: list[Choice]
    command: str = ""
    diffs: list[FileDiff] = []
    rules: list[str] = []  # what `always` and `never` would save


class QuestionAsked(BaseEvent, frozen=True):
    """Any other question. `no` is always a valid answer, and declines."""

    id: str
    topic: Topic
    text: str
    choices: list[Choice]
    detail: str = ""
    diffs: list[FileDiff] = []


class Answered(BaseEvent, frozen=True):
    """A question no longer waits. `choice` is empty if an interrupt withdrew it."""

    id: str
    choice: str


Question = ApprovalRequested | QuestionAsked
AskingEvent = Question | Answered
