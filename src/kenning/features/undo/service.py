"""Undo, redo, rewind and diffs, as every front end uses them."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kenning.agent.transcript import shown_text, turns
from kenning.app.project import Project
from kenning.config.trust import refuse_under_session
from kenning.features.undo.checkpoints.moving import has_vault
from kenning.features.undo.checkpoints.recorder import Recorder
from kenning.features.undo.checkpoints.states import UNSURE, Change, joined
from kenning.features.undo.notes import leave_note, waiting_notes
from kenning.features.undo.reverting import Lineage, revert, turns_of
from kenning.features.undo.showing import diffs_of, names_of, title_of
from kenning.features.undo.wording import listed
from kenning.features.undo.worker import Worker
from kenning.protocol.entries import Fork, Rewind
from kenning.protocol.errors import KenError, UsageError
from kenning.protocol.events import ActionRequested
from kenning.protocol.messages import FileDiff, Message
from kenning.protocol.undo import ChangedTurn, UndoPlan, UndoRequest

if TYPE_CHECKING:
    from kenning.app.session import Session


async def preview(project: Project, request: UndoRequest) -> UndoPlan:
    """Changes nothing. Raises KenError if there is nothing to undo or redo."""
    return await _revert(project, request, apply=False)


async def apply(project: Project, request: UndoRequest) -> UndoPlan:
    """Changes the files, unless there is a conflict: see `applied`. For a rewind, use `rewind`."""
    refuse_under_session("undo or redo")
    return await _revert(project, request, apply=True)


async def rewind(
    session: "Session", turn: int, *, keep: Sequence[str] = (), include_unsure: bool = False
) -> UndoPlan:
    """Takes files and conversation back to before a turn. On a conflict, neither changes."""
    _check_idle(session)
    request = UndoRequest("rewind", session.id, turn, list(keep), include_unsure)
    plan = await apply(session.project, request)
    if plan.applied:
        left = [*plan.kept, *(file.path for file in [*plan.not_covered, *plan.unsure])]
        _cut_conversation(session, plan.request.turn or turn, left, prefill=True)
    return plan


async def rewind_conversation(session: "Session", turn: int, *, prefill: bool = True) -> str:
    """Leaves the files as they are, and returns the user's text of that turn."""
    _check_idle(session)
    _message_of(session.project, session.id, turn)
    changed = await changed_turns(session.project, session.id)
    left = {path for c in changed if c.turn >= turn and not c.undone for path in c.paths}
    return _cut_conversation(session, turn, sorted(left), prefill=prefill)


async def changed_turns(project: Project, session_id: str) -> list[ChangedTurn]:
    """The turns of a session that changed files, oldest first."""
    if not (has_vault(project.root) and project.store.exists(session_id)):
        return []
    lineage = _lineage(project, session_id)

    def read(recorder: Recorder) -> list[ChangedTurn]:
        found = []
        with recorder.working():
            for turn in turns_of(recorder.journal, lineage):
                changes = _net(recorder.journal.changes(turn.id))
                covered = names_of(project.root, (c for c in changes if not c.skipped))
                others = names_of(project.root, (c for c in changes if c.skipped))
                is_undone, is_expired = bool(turn.undone_at), bool(turn.expired)
                found.append(
                    ChangedTurn(turn.number, turn.title, covered, others, is_undone, is_expired)
                )
        return found

    return await project.shared(Worker).run(read)


async def diffs(project: Project, session_id: str, turn: int | None = None) -> list[FileDiff]:
    """What a turn changed, or all turns that are not undone. The user's own edits are not in it.

    A file that the user edited between two of the session's changes appears once for each.
    """
    if not (has_vault(project.root) and project.store.exists(session_id)):
        return []
    lineage = _lineage(project, session_id)

    def read(recorder: Recorder) -> list[FileDiff]:
        with recorder.working():
            changes = [
                change
                for record in turns_of(recorder.journal, lineage)
                if (not record.undone_at if turn is None else record.number == turn)
                for change in recorder.journal.changes(record.id)
            ]
            return diffs_of(project.root, recorder.vault, _net(changes))

    return await project.shared(Worker).run(read)


async def _revert(project: Project, request: UndoRequest, *, apply: bool) -> UndoPlan:
    lineage: Lineage = {}
    title = ""
    if request.session_id is not None:
        session_id = project.store.find(request.session_id).id
        request, lineage = replace(request, session_id=session_id), _lineage(project, session_id)
        if request.action == "rewind":
            title = title_of(_message_of(project, session_id, request.turn))
    elif request.turn is not None or request.action == "rewind":
        raise UsageError("A turn's number means nothing without its session. Name both.")
    plan = await project.shared(Worker).run(
        lambda recorder: revert(recorder, project.root, request, lineage, apply=apply)
    )
    return replace(plan, title=title) if title and plan.request.turn == request.turn else plan


def _lineage(project: Project, session_id: str) -> Lineage:
    lineage, start = {}, 0
    for logged in project.store.entries(session_id):
        if isinstance(logged.entry, Fork):
            lineage[logged.entry.source], start = range(start, logged.seq), logged.seq
    return {**lineage, session_id: range(start, sys.maxsize)}


def _net(changes: Sequence[Change]) -> list[Change]:
    chains = joined(change for change in changes if change.source not in UNSURE)
    return [change for path in sorted(chains) for change in chains[path]]


def _message_of(project: Project, session_id: str, turn: int | None) -> Message:
    messages = dict(turns(project.store.entries(session_id)))
    if turn is None or turn not in messages:
        numbers = listed([str(number) for number in reversed(messages)], 20) or "none"
        raise UsageError(f"The session has no turn {turn}. Its turns, latest first: {numbers}.")
    return messages[turn]


def _check_idle(session: "Session") -> None:
    if session.is_busy and session.turn.number:  # a slash command has no number
        raise KenError("A turn is running. Interrupt it, or wait for it to end.")


def _cut_conversation(session: "Session", turn: int, left: list[str], *, prefill: bool) -> str:
    text = shown_text(_message_of(session.project, session.id, turn))
    session.conversation.add(Rewind(before=turn))
    if waiting_notes(session.id):
        leave_note(
            session.id,
            "The user then rewound the conversation. Ignore the notes above about turns that are gone.",
        )
    if left:
        leave_note(
            session.id,
            "The user rewound the conversation. Changes from the dropped turns remain in: "
            f"{listed(left, 50)}.",
        )
    session.emit(ActionRequested("reload"))
    if prefill:
        session.emit(ActionRequested("prefill", text))
    return text
