"""A plan as plain text, for every front end that has no better way to show it."""

from collections.abc import Sequence

from kenning.protocol.undo import LeftFile, PlannedFile, UndoPlan
from kenning.protocol.words import counted

MAX_LISTED = 40
_COMMANDS_RAN = "Commands ran: what they did outside the workspace, or in build folders and caches, is not taken back."


def headline(plan: UndoPlan) -> str:
    """The question to ask about a plan, without its question mark."""
    verb = {"undo": "Undo", "redo": "Redo", "rewind": "Rewind to before"}[plan.request.action]
    return f'{verb} "{plan.title}"'


def describe(plan: UndoPlan) -> str:
    """Every file, by what happens to it."""
    certain = [file for file in plan.files if file.certain]
    uncertain = [file for file in plan.files if not file.certain]
    during = "Changed while a command ran, so you may have saved these yourself:"
    lines = [
        *_section("Changed by Kenning's file tools:", _planned(certain)),
        *_section(during, _planned(uncertain)),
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
    left = _paths([*plan.not_covered, *plan.unsure])
    if left and not plan.files and plan.request.action != "rewind":
        return f'Nothing of "{plan.title}" could be taken back: {listed(left)}.'
    done = f'{verb} "{plan.title}": {counted(len(plan.files), "file")}'
    return f"{done}, but not {listed(left)}." if left else f"{done}."


def listed(names: Sequence[str], limit: int = 10) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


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
