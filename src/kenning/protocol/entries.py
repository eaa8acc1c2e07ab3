"""What the session log holds. Entries are only ever appended."""

from msgspec import Struct

from kenning.protocol.effects import Mode
from kenning.protocol.events import (
    CommandOutput,
    Compacted,
    FilesChanged,
    Learned,
    Notice,
    Recalled,
    TurnEnded,
    Verified,
)
from kenning.protocol.messages import Message, ToolSpec, Usage


class Setup(Struct, tag="setup", frozen=True, omit_defaults=True):
    """The fixed start of every request. A new one breaks the prefix."""

    system: str
    tools: list[ToolSpec]
    model: str
    agent: str
    # The user's words for the model, if they picked it for this session; resuming keeps it.
    chosen_model: str = ""
    # Path to digest of each prompt file in `system`, to notice an edit.
    prompt_files: dict[str, str] = {}


class Compaction(Struct, tag="compaction", frozen=True, omit_defaults=True):
    """The context becomes `head` and then the newest `keep` messages."""

    head: list[Message]
    keep: int
    # Tool output and images are dropped from all but this many of the newest messages.
    keep_whole: int
    drop_images: bool = False  # from every message, for a model that cannot see


class Rewind(Struct, tag="rewind", frozen=True):
    """The conversation is again as it was just before the entry with this number."""

    before: int


class Fork(Struct, tag="fork", frozen=True):
    """The entries above were copied from another session."""

    source: str


class ModeChanged(Struct, tag="mode", frozen=True):
    """The session's mode from here on, so that resuming it does not widen that."""

    mode: Mode


class Interrupted(Struct, tag="interrupted", frozen=True):
    """The user stopped the turn here."""


class Spend(Struct, tag="spend", frozen=True):
    """A model call outside the conversation, such as a summary or a delegated task."""

    purpose: str
    model: str
    usage: Usage
    agent: str = ""  # of a delegated task


class Delegated(Struct, tag="delegated", frozen=True):
    """The steps of this call are in another session's log."""

    call_id: str
    session_id: str


ShownEvent = Recalled | Learned | FilesChanged | Verified | Compacted | CommandOutput | Notice


class Shown(Struct, tag="shown", frozen=True):
    """An event that a reopened conversation shows again. The model never sees it."""

    event: ShownEvent | TurnEnded


class CommandRun(Struct, tag="command", frozen=True):
    """A slash command that started no turn, and what it showed. The model never sees it."""

    text: str
    events: list[ShownEvent | TurnEnded]


Aside = Shown | CommandRun | Delegated | Spend | ModeChanged
Entry = Aside | Message | Setup | Compaction | Rewind | Fork | Interrupted


class Logged(Struct, frozen=True):
    seq: int  # counts from 1 in each session
    created_at: float
    entry: Entry


class SessionInfo(Struct, frozen=True):
    id: str
    title: str
    workspace: str
    agent: str
    created_at: float
    updated_at: float
    messages: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    worktree: str = ""
    snippet: str = ""  # in search results, the words around the match
