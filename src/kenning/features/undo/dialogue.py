"""The slash commands' side of undo: their arguments, questions and output."""

import argparse
import shlex
from typing import TYPE_CHECKING, Literal, NoReturn

from msgspec.structs import replace

from kenning.agent.questions import new_question_id
from kenning.agent.transcript import turns
from kenning.features.undo import service as api
from kenning.features.undo.showing import title_of
from kenning.features.undo.wording import describe, headline, listed, outcome
from kenning.protocol.errors import KenError, UsageError
from kenning.protocol.events import Choice, CommandOutput, QuestionAsked
from kenning.protocol.undo import UndoPlan, UndoRequest
from kenning.protocol.words import counted

if TYPE_CHECKING:
    from kenning.app.session import Session

MAX_PICKED_FROM = 30


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}. {' '.join(self.format_usage().split())}")


async def undo_or_redo(session: "Session", action: Literal["undo", "redo"], line: str) -> None:
    given = _parsed(action, line)
    # A session that has not begun has no turn of its own, so it means the workspace's last.
    session_id = session.id if session.is_saved else None
    request = UndoRequest(action, session_id, given.turn, given.keep, given.all)
    plan = await api.preview(session.project, request)
    choice = "yes" if given.yes else await _ask(session, plan)
    if choice != "no":
        _report(session, await api.apply(session.project, _amended(plan, choice)), given.yes)


async def rewind(session: "Session", line: str) -> None:
    given = _parsed("rewind", line)
    if not turns(session.conversation.entries):
        raise KenError("Nothing to rewind: this session has no turns.")
    turn = await _pick_turn(session) if given.turn is None else given.turn
    if turn is None:
        return
    if not given.conversation:
        request = UndoRequest("rewind", session.id, turn, given.keep, given.all)
        plan = await api.preview(session.project, request)
        choice = "yes" if given.yes else await _ask(session, plan)
        if choice == "no":
            return
        if choice != "conversation":
            request = _amended(plan, choice)
            done = await api.rewind(
                session, turn, keep=request.keep, include_unsure=request.include_unsure
            )
            _report(session, done, given.yes)
            return
    await api.rewind_conversation(session, turn)
    session.emit(CommandOutput("Rewound the conversation. The files are as they were."))


async def show_diff(session: "Session", line: str) -> None:
    if line not in ("", "last") and not line.isdecimal():
        raise UsageError("Write /diff, /diff last, or /diff with a number that /rewind lists.")
    changed = await api.changed_turns(session.project, session.id)
    turn = int(line[:18]) if line.isdecimal() else changed[-1].turn if line and changed else None
    meant = [c for c in changed if (not c.undone if turn is None else c.turn == turn)]
    diffs = await api.diffs(session.project, session.id, turn)
    added, removed = sum(diff.added for diff in diffs), sum(diff.removed for diff in diffs)
    lines = [f"{counted(len({d.path for d in diffs}), 'file')} changed: +{added} -{removed}"]
    if not diffs:
        lines = ["No changes to show."]
    if others := sorted({path for c in meant for path in c.not_covered}):
        lines.append(f"Changed too, but not covered: {listed(others)}")
    if expired := [str(c.turn) for c in meant if c.expired]:
        lines.append(f"The checkpoints of these turns were pruned: {listed(expired)}")
    session.emit(CommandOutput("\n".join(lines), diffs=diffs))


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


async def _pick_turn(session: "Session") -> int | None:
    changed = await api.changed_turns(session.project, session.id)
    files = {c.turn: counted(len(c.paths), "file") for c in changed if c.paths and not c.undone}
    rows = [
        [str(number), title_of(message), files.get(number, "")]
        for number, message in reversed(turns(session.conversation.entries))
    ]
    if not session.questions.can_ask or len(rows) > MAX_PICKED_FROM:
        session.emit(CommandOutput(columns=["Turn", "Message", "Changed"], rows=rows))
    if not session.questions.can_ask:
        raise UsageError("Nobody can be asked which turn. Name one: /rewind TURN --yes")
    choices = [
        Choice(number, f"{title} ({count})" if count else title)
        for number, title, count in rows[:MAX_PICKED_FROM]
    ]
    detail = "For an earlier one: /rewind TURN" if len(rows) > MAX_PICKED_FROM else ""
    text = "Rewind to before which message?"
    answer = await session.ask(QuestionAsked(new_question_id(), "pick", text, choices, detail))
    return None if answer.choice == "no" else int(answer.choice)


async def _ask(session: "Session", plan: UndoPlan) -> str:
    action = plan.request.action
    if not session.questions.can_ask:
        session.emit(CommandOutput(describe(plan), diffs=plan.diffs))
        raise UsageError(
            f"Nothing was changed, since nobody can be asked. To agree: /{action} {plan.request.turn} --yes"
            if session.is_saved
            else f"Nothing was changed, since nobody can be asked. To agree: /{action} --yes"
        )
    yes = Choice("rest", "Yes, but keep the files that conflict")
    choices = [yes if plan.conflicts else Choice("yes", "Yes")]
    if len({file.certain for file in plan.files}) == 2 and action != "redo":
        choices.append(Choice("tools", "Yes, but keep what changed during commands"))
    if plan.unsure:
        choices.append(Choice("all", "Yes, and also what may be somebody else's"))
    if action == "rewind" and (plan.files or plan.conflicts):
        choices.append(Choice("conversation", "Only the conversation"))
    question = QuestionAsked(
        new_question_id(),
        "undo",
        f"{headline(plan)}?",
        [*choices, Choice("no", "No")],
        describe(plan),
        plan.diffs,
    )
    return (await session.ask(question)).choice


def _amended(plan: UndoPlan, choice: str) -> UndoRequest:
    request = plan.request
    if choice == "yes":
        return request
    keep = [*request.keep, *(file.path for file in plan.conflicts)]
    if choice == "tools":
        keep += [file.path for file in plan.files if not file.certain]
    return replace(request, keep=keep, include_unsure=request.include_unsure or choice == "all")


def _report(session: "Session", plan: UndoPlan, is_unseen: bool) -> None:
    details = describe(plan) if is_unseen or not plan.applied else ""
    if plan.complete:
        session.emit(CommandOutput(f"{details}\n{outcome(plan)}".lstrip()))
        return
    if details:
        session.emit(CommandOutput(details))
    advice = "" if plan.applied else " To go on without a file, add --keep PATH."
    raise KenError(outcome(plan) + advice)
