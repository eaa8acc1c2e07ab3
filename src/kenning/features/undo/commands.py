"""/undo, /redo, /rewind and /diff. Listing them loads none of the checkpoint code."""

from typing import TYPE_CHECKING

from kenning.app.commands.base import SlashCommand, slash

if TYPE_CHECKING:
    from kenning.app.session import Session

_FLAGS = ("--yes", "--keep", "--all")


@slash("undo", "Take back the last turn's file changes", "[turn] [--yes]", _FLAGS)
async def _undo(session: "Session", arguments: str) -> None:
    from kenning.features.undo.dialogue import undo_or_redo

    await undo_or_redo(session, "undo", arguments)


@slash("redo", "Restore what the last undo took back", "[turn] [--yes]", _FLAGS[:2])
async def _redo(session: "Session", arguments: str) -> None:
    from kenning.features.undo.dialogue import undo_or_redo

    await undo_or_redo(session, "redo", arguments)


@slash(
    "rewind",
    "Go back to before a turn, in files and conversation",
    "[turn] [--yes]",
    (*_FLAGS, "--conversation"),
)
async def _rewind(session: "Session", arguments: str) -> None:
    from kenning.features.undo.dialogue import rewind

    await rewind(session, arguments)


@slash("diff", "Show what this session, or one turn, changed", "[turn|last]", ("last",))
async def _diff(session: "Session", arguments: str) -> None:
    from kenning.features.undo.dialogue import show_diff

    await show_diff(session, arguments)


COMMANDS: list[SlashCommand] = [_undo, _redo, _rewind, _diff]
