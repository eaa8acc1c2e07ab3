"""/undo, /redo, /rewind and /diff: their arguments, questions and output."""

import argparse
import shlex
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal, NoReturn

from msgspec.structs import replace

from kenning.agent.context import Context
from kenning.agent.feature import SlashCommand
from kenning.agent.transcript import title_of, turns
from kenning.protocol.errors import KenError, UsageError
from kenning.protocol.events import Choice, CommandOutput
from kenning.protocol.undo import (
    TURN_TITLE_LENGTH,
    UndoPlan,
    UndoRequest,
    describe_plan,
    headline,
    outcome,
)
from kenning.protocol.words import counted, listed

if TYPE_CHECKING:
    from kenning.features.undo.service import UndoService

MAX_PICKED_FROM = 30


class UndoCommands:
    def __init__(self, context: Context, service: "Callable[[], UndoService]") -> None:
        self._context, self._service = context, service

    def commands(self) -> list[SlashCommand]:
        undo, redo = partial(self._undo_or_redo, "undo"), partial(self._undo_or_redo, "redo")
        return [
            SlashCommand(
                "undo",
                "Take back the last turn's file changes",
                undo,
                "[TURN] [--yes|--keep PATH|--all]",
            ),
            SlashCommand(
                "redo", "Restore what the last undo took back", redo, "[TURN] [--yes|--keep PATH]"
            ),
            SlashCommand(
                "rewind",
                "Go back to before a turn, in files and conversation",
                self._rewind,
                "[TURN] [--yes|--keep PATH|--all|--conversation]",
            ),
            SlashCommand(
                "diff",
                "Show what this session, or one turn, changed",
                self._show_diff,
                "[TURN|last]",
            ),
        ]

    async def _undo_or_redo(self, action: Literal["undo", "redo"], line: str) -> None:
        given = _parsed(action, line)
        # A session that has not begun has no turn of its own, so it means the workspace's last.
        session_id = self._context.id if self._context.conversation.is_saved else None
        worktree = self._context.worktree.name if self._context.worktree else ""
        request = UndoRequest(
            action, session_id, given.turn, given.keep, given.all, worktree=worktree
        )
        plan = await self._service().preview(request)
        choice = "yes" if given.yes else await self._ask(plan)
        if choice != "no":
            self._report(await self._service().apply(_amended(plan, choice)), given.yes)

    async def _rewind(self, line: str) -> None:
        given = _parsed("rewind", line)
        if not turns(self._context.conversation.entries):
            raise KenError("Nothing to rewind: this session has no turns.")
        turn = await self._pick_turn() if given.turn is None else given.turn
        if turn is None:
            return
        if not given.conversation:
            request = UndoRequest("rewind", self._context.id, turn, given.keep, given.all)
            plan = await self._service().preview(request)
            choice = "yes" if given.yes else await self._ask(plan)
            if choice == "no":
                return
            if choice != "conversation":
                done = await self._service().revert(self._context, _amended(plan, choice))
                self._report(done, given.yes)
                return
        await self._service().rewind_conversation(self._context, turn)
        self._context.emit(CommandOutput("Rewound the conversation. The files are as they were."))

    async def _show_diff(self, line: str) -> None:
        if line not in ("", "last") and not line.isdecimal():
            raise UsageError("Write /diff, /diff last, or /diff with a number that /rewind lists.")
        changed = await self._service().changed_turns(self._context.id)
        turn = (
            int(line[:18]) if line.isdecimal() else changed[-1].turn if line and changed else None
        )
        meant = [c for c in changed if (not c.undone if turn is None else c.turn == turn)]
        diffs = await self._service().diffs(self._context.id, turn)
        added, removed = sum(diff.added for diff in diffs), sum(diff.removed for diff in diffs)
        lines = [f"{counted(len({d.path for d in diffs}), 'file')} changed: +{added} -{removed}"]
        if not diffs:
            lines = ["No changes to show."]
        if others := sorted({path for c in meant for path in c.not_covered}):
            lines.append(f"Changed too, but not covered: {listed(others)}")
        if expired := [str(c.turn) for c in meant if c.expired]:
            lines.append(f"The checkpoints of these turns were pruned: {listed(expired)}")
        self._context.emit(CommandOutput("\n".join(lines), diffs=diffs))

    async def _pick_turn(self) -> int | None:
        changed = await self._service().changed_turns(self._context.id)
        files = {c.turn: counted(len(c.paths), "file") for c in changed if c.paths and not c.undone}
        rows = [
            [str(number), title_of(message, TURN_TITLE_LENGTH), files.get(number, "")]
            for number, message in reversed(turns(self._context.conversation.entries))
        ]
        if not self._context.caller.can_ask or len(rows) > MAX_PICKED_FROM:
            self._context.emit(CommandOutput(columns=["Turn", "Message", "Changed"], rows=rows))
        if not self._context.caller.can_ask:
            raise UsageError("Nobody can be asked which turn. Name one: /rewind TURN --yes")
        choices = [
            Choice(number, f"{title} ({count})" if count else title)
            for number, title, count in rows[:MAX_PICKED_FROM]
        ]
        detail = "For an earlier one: /rewind TURN" if len(rows) > MAX_PICKED_FROM else ""
        picked = await self._context.pick("Rewind to before which message?", choices, detail)
        return int(picked) if picked else None

    async def _ask(self, plan: UndoPlan) -> str:
        action = plan.request.action
        if not self._context.caller.can_ask:
            self._context.emit(CommandOutput(describe_plan(plan), diffs=plan.diffs))
            raise UsageError(
                f"Nothing was changed, since nobody can be asked. To agree: /{action} {plan.request.turn} --yes"
                if self._context.conversation.is_saved
                else f"Nothing was changed, since nobody can be asked. To agree: /{action} --yes"
            )
        yes = Choice("rest", "Yes, but keep the files that conflict")
        choices = [yes if plan.conflicts else Choice("yes", "Yes")]
        if len({file.certain for file in plan.files}) == 2 and action != "redo":
            choices.append(Choice("tools", "Yes, but keep what changed during commands"))
        if plan.unsure:
            choices.append(Choice("all", "Yes, and also what may be somebody else's"))
        if action == "rewind" and (plan.files or plan.git or plan.conflicts):
            choices.append(Choice("conversation", "Only the conversation"))
        choices.append(Choice("no", "No"))
        text = f"{headline(plan)}?"
        return (
            await self._context.ask("undo", text, choices, describe_plan(plan), plan.diffs)
        ).choice

    def _report(self, plan: UndoPlan, is_unseen: bool) -> None:
        details = describe_plan(plan) if is_unseen or not plan.applied else ""
        if plan.complete:
            self._context.emit(CommandOutput(f"{details}\n{outcome(plan)}".lstrip()))
            return
        if details:
            self._context.emit(CommandOutput(details))
        advice = "" if plan.applied else " To go on without a file, add --keep PATH."
        raise KenError(outcome(plan) + advice)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}. {' '.join(self.format_usage().split())}")


def _parsed(action: str, line: str) -> argparse.Namespace:
    parser = _Parser(f"/{action}", add_help=False, allow_abbrev=False)
    parser.add_argument("turn", type=int, nargs="?")
    parser.add_argument("--yes", "-y", action="store_true")
    parser.add_argument("--keep", action="append", default=[], metavar="PATH")
    parser.add_argument("--all", action="store_true")
    if action == "rewind":
        parser.add_argument("--conversation", action="store_true")
    try:
        return parser.parse_args(shlex.split(line))
    except ValueError as error:
        parser.error(str(error).lower())


def _amended(plan: UndoPlan, choice: str) -> UndoRequest:
    request = plan.request
    if choice == "yes":
        return request
    keep = [*request.keep, *(file.path for file in plan.conflicts)]
    if choice == "tools":
        keep += [file.path for file in plan.files if not file.certain]
    return replace(request, keep=keep, include_unsure=request.include_unsure or choice == "all")
