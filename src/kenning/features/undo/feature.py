"""Takes checkpoints around the calls that can write. A turn that only reads loads none of it."""

import os
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from kenning.agent.feature import Call, Feature
from kenning.app.project import Project
from kenning.features.undo.notes import drop_notes, erase_notes, waiting_notes
from kenning.permissions.gate import Verdict
from kenning.protocol.entries import Fork
from kenning.protocol.errors import KenError
from kenning.protocol.events import Notice
from kenning.protocol.messages import Message, Text, ToolResult

if TYPE_CHECKING:
    from kenning.app.session import Session
    from kenning.features.undo.checkpoints.states import Change
    from kenning.features.undo.watching import Watcher


class Undo(Feature):
    def __init__(self, session: "Session") -> None:
        super().__init__(session)
        self._watcher: Watcher | None = None  # the top session's, once a call may write
        self._calls: dict[str, tuple[int, set[str]]] = {}  # its window, and the jobs before it
        self._jobs: dict[int, set[str]] = {}  # the windows that stay open, and for which jobs
        self._has_told = False

    async def notes_for(self, message: Message) -> list[Text]:
        session = self.session
        if session.parent:
            return []
        notes = [n for n in waiting_notes(session.id) if n.label not in session.conversation.notes]
        self._has_told |= bool(notes)
        return notes

    async def before_call(self, call: Call, verdict: Verdict) -> None:
        if verdict.may_write:
            from kenning.features.undo.watching import Watcher

            top = self.session.top
            self._watcher = top.shared(Undo)._watcher = top.shared(Watcher)
            window = await self._watcher.open(self.session, call)
            self._calls[call.id] = window, self._running_jobs()

    async def after_call(self, call: Call, result: ToolResult) -> list[Text]:
        changes = []
        if call.id in self._calls:
            window, jobs_before = self._calls.pop(call.id)
            if started := self._running_jobs() - jobs_before:
                self._jobs[window] = started
            changes = await self._close(window, goes_on=bool(started))
        return await self._react(changes + await self._close_ended_jobs(), may_ask=True)

    async def end_turn(self) -> None:
        session = self.session
        if self._has_told:
            drop_notes(session.id, session.conversation.notes)
            self._has_told = False
        changes = await self._close_ended_jobs()
        if self._watcher and not session.parent:
            changes += await self._or_warn(self._watcher.end_turn())
        await self._react(changes, may_ask=False)

    async def close(self) -> None:
        await self._close_ended_jobs()

    @classmethod
    def erase(cls, project: Project, session_id: str) -> None:
        from kenning.features.undo.checkpoints.pruning import erase_turns

        erase_notes(session_id)
        # Turns from before a fork are the fork's too, and stay until the last that has them goes.
        store, shared = project.store, project.store.shared_with_forks(besides=session_id)
        sources = [e.entry.source for e in store.entries(session_id) if isinstance(e.entry, Fork)]
        for owner in [session_id, *(source for source in sources if not store.exists(source))]:
            erase_turns(owner, shared.get(owner, 0), project.settings.config.checkpoints)

    def _running_jobs(self) -> set[str]:
        return set(self.session.context.jobs.running)

    async def _close_ended_jobs(self) -> "list[Change]":
        changes = []
        for window, jobs in list(self._jobs.items()):
            if jobs.isdisjoint(self._running_jobs()):
                changes += await self._close(window)
                self._jobs.pop(window, None)
        return changes

    async def _close(self, window: int, *, goes_on: bool = False) -> "list[Change]":
        assert self._watcher
        return await self._or_warn(self._watcher.close(window, goes_on=goes_on))

    async def _or_warn(self, checkpoint: "Awaitable[list[Change]]") -> "list[Change]":
        try:
            return await checkpoint
        except KenError as error:  # the window stays open, so a later checkpoint makes up for it
            self.session.emit(Notice(str(error), "warning"))
            return []

    async def _react(self, changes: "list[Change]", *, may_ask: bool) -> list[Text]:
        if not changes:
            return []
        from kenning.features.undo.checkpoints.ignoring import is_by_product

        root = os.fsencode(self.session.project.root)
        if not all(is_by_product(change, root) for change in changes):
            self.session.turn.changed_files = self.session.top.turn.changed_files = True
        if all(change.source == "tool" for change in changes):
            return []  # the gate has judged those
        from kenning.features.undo.guarding import check_guards

        return await check_guards(self.session, changes, may_ask=may_ask)
