"""The course of a turn."""

from typing import Any, Literal

from kenning.protocol.events.base import BaseEvent
from kenning.protocol.messages import Message, PlanStep, ToolResult, Usage

Outcome = Literal["done", "failed", "limit", "unverified", "refused", "interrupted"]


class TurnStarted(BaseEvent, frozen=True):
    """The user's message is saved. `turn` is its number in the log, which rewind takes."""

    session_id: str
    turn: int
    text: str
    model: str
    attachments: list[str] = []


class Steered(BaseEvent, frozen=True):
    """A message typed during the turn has joined the conversation."""

    text: str


class TextDelta(BaseEvent, frozen=True):
    text: str


class ReasoningDelta(BaseEvent, frozen=True):
    text: str


class ReplyDiscarded(BaseEvent, frozen=True):
    """The deltas since the last `replied` are void: a retry answered differently."""


class Replied(BaseEvent, frozen=True):
    """A whole reply, now saved."""

    message: Message
    context_tokens: int
    context_window: int


class ToolStarted(BaseEvent, frozen=True):
    call_id: str
    name: str
    summary: str
    arguments: dict[str, Any]


class ToolProgress(BaseEvent, frozen=True):
    """More output of a running call."""

    call_id: str
    text: str


class ToolFinished(BaseEvent, frozen=True):
    result: ToolResult


class PlanUpdated(BaseEvent, frozen=True):
    steps: list[PlanStep]


class Retrying(BaseEvent, frozen=True):
    reason: str
    attempt: int
    delay: float  # seconds


class Progress(BaseEvent, frozen=True):
    """Slow work, such as a download. `total` is 0 where it is unknown."""

    label: str
    done: int = 0
    total: int = 0
    finished: bool = False
    unit: Literal["bytes", "tokens", "percent", "seconds"] = "bytes"
    rate: float = 0  # tokens a second

    @property
    def figures(self) -> str:
        """Such as `40% of 900 tokens, 75 a second`."""
        share = f"{min(self.done / self.total, 1):.0%}" if self.total else ""
        if self.unit == "seconds":
            return f"(silent for {self.done} s)"
        if self.unit == "tokens":
            count = f"{share} of {self.total:,}" if share else f"{self.done:,}"
            return f"{count} tokens" + (f", {self.rate:.0f} a second" if self.rate else "")
        return f"{share} of {self.total / 1e6:,.0f} MB" if self.total >= 1e6 else share


class Compacted(BaseEvent, frozen=True):
    method: Literal["pruned", "summarised", "cut"]
    tokens_before: int
    tokens_after: int


class Verified(BaseEvent, frozen=True):
    command: str
    passed: bool
    output: str


class Notice(BaseEvent, frozen=True):
    text: str
    level: Literal["info", "warning"] = "info"


class TurnEnded(BaseEvent, frozen=True):
    """Always the last event of `Session.send`. `usage` counts this turn alone."""

    session_id: str
    outcome: Outcome
    exit_status: int
    answer: str = ""
    error: str = ""
    steps: int = 0
    usage: Usage = Usage()
    bad_attachment: bool = False  # the message was not sent, since one could not be read


TurnEvent = (
    TurnStarted
    | Steered
    | TextDelta
    | ReasoningDelta
    | ReplyDiscarded
    | Replied
    | ToolStarted
    | ToolProgress
    | ToolFinished
    | PlanUpdated
    | Retrying
    | Progress
    | Compacted
    | Verified
    | Notice
    | TurnEnded
)
