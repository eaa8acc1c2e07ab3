"""Everything that a session tells a front end. In JSON, `type` is the class name in snake case."""

from collections.abc import Awaitable, Callable

from kenning.protocol.events.asking import (
    Answer,
    Answered,
    ApprovalRequested,
    AskingEvent,
    Choice,
    Question,
    QuestionAsked,
    Topic,
    new_question_id,
)
from kenning.protocol.events.changes import ChangeEvent, FilesChanged
from kenning.protocol.events.commands import (
    ActionRequested,
    CommandEvent,
    CommandOutput,
    StateChanged,
)
from kenning.protocol.events.knowledge import KnowledgeEvent, Learned, Recalled, RecalledItem
from kenning.protocol.events.turn import (
    Compacted,
    Notice,
    Outcome,
    PlanUpdated,
    Progress,
    ReasoningDelta,
    Replied,
    ReplyDiscarded,
    Retrying,
    Steered,
    TextDelta,
    ToolFinished,
    ToolProgress,
    ToolStarted,
    TurnEnded,
    TurnEvent,
    TurnStarted,
    Verified,
)

Event = TurnEvent | AskingEvent | CommandEvent | KnowledgeEvent | ChangeEvent
Emit = Callable[[Event], None]
Agree = Callable[[str], Awaitable[bool]]  # puts a question of yes or no to the user

__all__ = [
    "ActionRequested",
    "Answer",
    "Answered",
    "ApprovalRequested",
    "Choice",
    "CommandOutput",
    "Compacted",
    "Emit",
    "Event",
    "FilesChanged",
    "Learned",
    "Notice",
    "Outcome",
    "PlanUpdated",
    "Progress",
    "Question",
    "QuestionAsked",
    "ReasoningDelta",
    "Recalled",
    "RecalledItem",
    "Replied",
    "ReplyDiscarded",
    "Retrying",
    "StateChanged",
    "Steered",
    "TextDelta",
    "ToolFinished",
    "ToolProgress",
    "ToolStarted",
    "Topic",
    "TurnEnded",
    "TurnStarted",
    "Verified",
    "new_question_id",
]
