"""Takes checkpoints around the calls that can write. A turn that only reads loads none of it."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING

from kenning.agent.context import Context
from kenning.agent.feature import Call, Feature, SlashCommand
from kenning.features.undo.notes import drop_notes, waiting_notes
from kenning.permissions.gate import Verdict
from kenning.protocol.errors import KenError
from kenning.protocol.events import Notice
from kenning.protocol.messages import Message, Text
from kenning.workspace.line_changes import LineChanges

if TYPE_CHECKING:
    from kenning.features.undo.checkpoints.states import Change
    from kenning.features.undo.service import UndoService
    from kenning.features.undo.watching import Watcher


class Undo(Feature):
    def __init__(self, context: Context, service: "Callable[[], UndoService]") -> None:
        super().__init__(context)
        self._service = service
        self._watcher = cache(self._new_watcher)
        self._has_written = False  # in this turn, itself or through a delegate
        self._jobs: dict[int, set[str]] = {}  # the watches that stay open, and for which jobs
        self._has_told = False

    def for_delegate(self, context: Context) -> "Undo":
        """What a delegate changes in the same folder belongs to the user's turn."""
        child = Undo(context, self._service)
        if not context.owns_root:
            child._watcher, self._has_written = self._watcher, True
        return child

    def commands(self) -> list[SlashCommand]:
        from kenning.features.undo.commands import UndoCommands

        return UndoCommands(self.context, self._service).commands()

    async def notes_for(self, message: Message) -> list[Text]:
        context = self.context
        notes = [n for n in waiting_notes(context.id) if n.label not in context.conversation.notes]
        self._has_told |= bool(notes)
        context.turn.follows_undo = bool(notes)
        return notes

    @asynccontextmanager
    async def around_call(self, call: Call, verdict: Verdict) -> AsyncIterator[None]:
        watch = await self._watcher().open(self.context, call) if verdict.may_write else None
        self._has_written |= verdict.may_write
        jobs_before = self._running_jobs()
        try:
            writes_git = verdict.git_folders and watch is not None
            async with (
                self._watcher().recording_git(call.id, verdict) if writes_git else nullcontext()
            ):
                yield
        finally:
            changes = []
            if watch is not None:
                if started := self._running_jobs() - jobs_before:
                    self._jobs[watch] = started
                changes = await self._or_warn(self._watcher().close(watch, goes_on=bool(started)))
            if changes := changes + await self._close_ended_jobs():
                from kenning.features.undo.showing import name_of
                from kenning.features.undo.watching import own_work

                root = self.context.root
                call.changed = [name_of(root, change.path) for change in own_work(root, changes)]
                call.notes += await self._react(changes, may_ask=True)

    async def changed_lines(self) -> list[LineChanges]:
        return await self._watcher().changed_lines() if self._has_written else []

    async def end_turn(self) -> None:
        context = self.context
        if self._has_told:
            drop_notes(context.id, context.conversation.notes)
        changes = await self._close_ended_jobs()
        if self._has_written and context.owns_root:
            changes += await self._or_warn(self._watcher().end_turn())
        self._has_told = self._has_written = False
        await self._react(changes, may_ask=False)

    async def close(self) -> None:
        await self._close_ended_jobs()

    def _new_watcher(self) -> "Watcher":
        from kenning.features.undo.watching import Watcher

        return Watcher(self.context, self._service())

    def _running_jobs(self) -> set[str]:
        return set(self.context.jobs.running)

    async def _close_ended_jobs(self) -> "list[Change]":
        changes = []
        for watch, jobs in list(self._jobs.items()):
            if jobs.isdisjoint(self._running_jobs()):
                changes += await self._or_warn(self._watcher().close(watch))
                self._jobs.pop(watch, None)
        return changes

    async def _or_warn(self, checkpoint: "Awaitable[list[Change]]") -> "list[Change]":
        try:
            return await checkpoint
        except KenError as error:  # the watch stays open, so a later checkpoint makes up for it
            self.context.emit(Notice(str(error), "warning"))
            return []

    async def _react(self, changes: "list[Change]", *, may_ask: bool) -> list[Text]:
        if not changes:
            return []
        from kenning.features.undo.checkpoints.ignoring import is_by_product
        from kenning.features.undo.guarding import check_guards

        root = os.fsencode(self.context.root)
        if not all(is_by_product(change, root) for change in changes):
            self.context.turn.changed_files = True
        return await check_guards(self.context, self._watcher(), changes, may_ask=may_ask)
