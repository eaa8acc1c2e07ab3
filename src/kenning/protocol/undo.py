"""What a front end asks of undo, the plan that it gets back, and that plan in words."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from kenning.protocol.messages import FileDiff
from kenning.protocol.words import counted, listed


def undo_command(action: str, worktree: str) -> str:
    """Without the option, it would act on the user's own checkout."""
    return f"ken {action} --worktree {worktree}" if worktree else f"ken {action}"


class UndoRequest(Struct, frozen=True):
    """Without `turn`, the latest turn: of the session, or else of the workspace.

    `rewind` needs both, and takes back the files of that turn and of all later ones.
    """

    action: Literal["undo", "redo", "rewind"] = "undo"
    session_id: str | None = None
    turn: int | None = None
    keep: list[str] = []  # files and folders to leave as they are, relative to the workspace
    include_unsure: bool = False
    worktree: str = ""  # without a session, where to look in place of the workspace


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
    git: list[str] = []  # what is done to branches, the stash and the index, in words


class ChangedTurn(Struct, frozen=True):
    turn: int
    title: str
    paths: list[str]
    not_covered: list[str]
    undone: bool
    expired: bool  # its checkpoints were pruned
    left: list[str] = []  # those of `paths` that its undo did not take back


MAX_LISTED = 40
TURN_TITLE_LENGTH = 60
_COMMANDS_RAN = "Commands ran: what they did outside the workspace, or in ignored build folders, is not taken back."


def headline(plan: UndoPlan) -> str:
    """The question to ask about a plan, without its question mark."""
    verb = {"undo": "Undo", "redo": "Redo", "rewind": "Rewind to before"}[plan.request.action]
    return f'{verb} "{plan.title}"'


def describe_plan(plan: UndoPlan) -> str:
    """Every file, by what happens to it."""
    certain = [file for file in plan.files if file.certain]
    uncertain = [file for file in plan.files if not file.certain]
    doubt = "" if plan.request.action == "redo" else ", so you may have saved these yourself"
    during = f"Changed while a command ran{doubt}:"
    lines = [
        *_section("Changed by Kenning's file tools:", _planned(certain)),
        *_section(during, _planned(uncertain)),
        *_section("In git:", plan.git),
        *_section("Conflicts:", _left(plan.conflicts)),
        *_section("Left alone, since they may be somebody else's:", _left(plan.unsure)),
        *_section("Kept as they are:", plan.kept),
        *_section("Not covered, so these stay as they are:", _left(plan.not_covered)),
    ]
    if plan.ran_commands and plan.request.action != "redo":
        lines.append(_COMMANDS_RAN)
    return "\n".join(lines)


def outcome(plan: UndoPlan) -> str:
    """One line on how applying it went."""
    if not plan.applied:
        return f"Nothing was changed, because of the conflict in {listed(_paths(plan.conflicts))}."
    verb = {"undo": "Undid", "redo": "Redid", "rewind": "Rewound to before"}[plan.request.action]
    left = [*_paths([*plan.not_covered, *plan.unsure]), *plan.kept]
    if left and not (plan.files or plan.git) and plan.request.action != "rewind":
        return f'Nothing of "{plan.title}" could be taken back: {listed(left)}.'
    done = f'{verb} "{plan.title}": {counted(len(plan.files), "file")}'
    done += " and its work in git" if plan.git else ""
    return f"{done}, but not {listed(left)}." if left else f"{done}."


def _paths(files: Sequence[LeftFile]) -> list[str]:
    return [file.path for file in files]


def _planned(files: Sequence[PlannedFile]) -> list[str]:
    later = " (later edits stay)"
    return [f"{f.action:6}  {f.path}{later if f.action == 'merge' else ''}" for f in files]


def _left(files: Sequence[LeftFile]) -> list[str]:
    return [f"{file.path}: {file.reason}" for file in files]


def _section(heading: str, items: Sequence[str]) -> list[str]:
    # A line break in a file's name must not pass for a line of ours.
    lines = ["  " + item.replace("\n", "\\n") for item in items[:MAX_LISTED]]
    if len(items) > MAX_LISTED:
        lines.append(f"  … and {len(items) - MAX_LISTED:,} more")
    return [heading, *lines] if items else []
