"""What a front end asks of undo, and what it gets back."""

from typing import Literal

from msgspec import Struct

from kenning.protocol.messages import FileDiff


class UndoRequest(Struct, frozen=True):
    """Without `turn`, the latest turn: of the session, or else of the workspace.

    `rewind` needs both, and takes back the files of that turn and of all later ones.
    """

    action: Literal["undo", "redo", "rewind"] = "undo"
    session_id: str | None = None
    turn: int | None = None
    keep: list[str] = []  # files and folders to leave as they are, relative to the workspace
    include_unsure: bool = False


class PlannedFile(Struct, frozen=True):
    path: str  # a folder's ends in a slash
    action: Literal["create", "change", "merge", "delete"]  # merge: later edits in it stay
    certain: bool  # false if it is only known to have changed while a command ran


class LeftFile(Struct, frozen=True):
    path: str
    reason: str


class UndoPlan(Struct, frozen=True):
    """What would be done, or with `applied`, what was."""

    request: UndoRequest  # with the session and turn filled in: apply this one
    title: str  # the start of the turn's message
    files: list[PlannedFile]
    diffs: list[FileDiff]
    conflicts: list[LeftFile]  # while there is one, nothing is applied: `keep` them to go on
    unsure: list[LeftFile]  # perhaps somebody else's, and left unless `include_unsure` is set
    not_covered: list[LeftFile]
    kept: list[str]
    ran_commands: bool
    complete: bool  # false if a file that git does not ignore stays changed, or no file is covered
    applied: bool = False


class ChangedTurn(Struct, frozen=True):
    turn: int
    title: str
    paths: list[str]
    not_covered: list[str]
    undone: bool
    expired: bool  # its checkpoints were pruned
