"""Recall, learning and guards, at the points where they meet a session."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING

from kenning.agent.context import Context
from kenning.agent.feature import Call, Feature, SlashCommand
from kenning.features.memory import notes
from kenning.features.memory.checks import Check, checks_in, guards_in
from kenning.features.memory.in_session import SessionMemory
from kenning.features.memory.learner import Learner
from kenning.features.memory.recalling import Recaller
from kenning.features.memory.selecting import CODE_TOKENS
from kenning.features.memory.service import Knowledge
from kenning.features.memory.storage import rows
from kenning.features.memory.tool import knowledge_tool
from kenning.permissions.gate import Guard, Verdict
from kenning.protocol.effects import Effect, Read, Run, Write
from kenning.protocol.errors import KenError
from kenning.protocol.knowledge import Filter
from kenning.protocol.messages import Message, Text, ToolResult
from kenning.protocol.words import shorten
from kenning.tools.base import Tool
from kenning.workspace.identity import lacks_first_commit

if TYPE_CHECKING:
    from kenning.features.memory.enforcing import Enforcer

_EMBEDDING_SLICE = 0.05  # seconds, so that a search never waits long for the index
_FIRST_COMMIT_WAIT = 0.2  # seconds

log = logging.getLogger(__name__)


class Memory(Feature):
    tool_names = ("knowledge",)

    def __init__(self, context: Context, knowledge: Knowledge) -> None:
        super().__init__(context)
        self._knowledge, self._memory = knowledge, SessionMemory(context, knowledge)
        self._recaller, self._learner = Recaller(self._memory), Learner(self._memory)
        self._has_read_files = self._is_reviewed = False
        self._was_stopped = False  # just before this turn
        self._enforcer = cache(self._new_enforcer)  # cleared for each turn
        self._effects: dict[str, Sequence[Effect]] = {}  # of this step's calls
        self._embedding: asyncio.Task[None] | None = None

    def for_delegate(self, context: Context) -> "Memory":
        child = Memory(context, self._knowledge)
        if not context.owns_root:
            child._enforcer = self._enforcer
        return child

    async def tools(self) -> list[Tool]:
        return [knowledge_tool(self._memory)]

    def commands(self) -> list[SlashCommand]:
        from kenning.features.memory.commands import MemoryCommands

        return MemoryCommands(self._memory, self._recaller).commands()

    def guards(self) -> list[Guard]:
        if not self._has_read_files:
            self._read_files()
        # Any other mode asks before a change to a file that holds guards.
        view, is_unrestricted = self._memory.view, self.context.mode == "unrestricted"
        return guards_in(view, checks_in(view), with_their_files=is_unrestricted)

    async def notes_for(self, message: Message) -> list[Text]:
        if self._embedding:
            self._embedding.cancel()
        self._read_files()
        if not (self.context.is_delegate or self.context.turn.number):  # not for steering
            self._is_reviewed, self._recaller.room_for_code = False, CODE_TOKENS
            self._was_stopped = self.context.conversation.was_stopped
            await self._learner.begin_turn()
            await self._memory.catch_up()
        return await self._recaller.for_message(message)

    def message_saved(self, number: int, message: Message) -> None:
        if message.typed:
            self._learner.enqueue(number)
            turn = self.context.turn
            if (self._was_stopped or turn.follows_undo) and self._learner.is_on and not turn.number:
                self._memory.offer(number)

    async def screen_call(self, call: Call) -> None:
        self._effects[call.id] = effects = call.action.effects
        if any(isinstance(effect, Write | Run) for effect in effects) and (
            checks := self._checks()
        ):
            await self._enforcer().screen(checks, call)

    async def after_call(self, call: Call, result: ToolResult) -> list[Text]:
        context = self.context
        if shown := self._memory.receipts.pop(call.id, None):
            return [notes.receipt(context.conversation.notes, *shown)]
        paths = [context.shown(e.path) for e in call.action.effects if isinstance(e, Read | Write)]
        return self._recaller.for_files(paths) if paths else []

    @asynccontextmanager
    async def around_call(self, call: Call, verdict: Verdict) -> AsyncIterator[None]:
        yield
        if (call.changed or call.name == "command") and (checks := self._checks()):
            self._enforcer().note_call(checks, call, by_delegate=not self.context.owns_root)
        task = asyncio.current_task()
        if call.changed and call.result and not (task and task.cancelling()):
            call.notes += await self._recaller.for_code(call)

    def after_step(self, reply: Message, results: list[ToolResult]) -> Text | None:
        effects, self._effects = self._effects, {}
        for result in results:
            if result.refused:
                self._count_refusal(result, effects.get(result.call_id, ()))
        if self._learner.is_on and any(result.reason for result in results):
            entries = self.context.conversation.entries
            for logged in [e for e in entries if isinstance(e.entry, Message)][-len(results) :]:
                self._memory.offer(logged.seq)
        return None

    async def review(self, reply: Message) -> Text | None:
        context = self.context
        if not context.owns_root:
            return None
        if self._is_enforcing and (objection := await self._enforcer().review(self._checks())):
            return objection
        if self._is_reviewed or not context.turn.changed_files:
            return None
        self._is_reviewed = True
        if not self._memory.view.count(Filter(stated=True)):
            return None
        if context.settings.config.memory.review_changes and not context.model.is_small:
            from kenning.features.memory.reviewing import review_changes

            return await review_changes(self._memory, self._recaller)
        return None

    def carried_notes(self, budget: int) -> list[Text]:
        return self._recaller.carried(budget)

    async def end_turn(self) -> None:
        project = self.context.project
        if not self.context.is_delegate:
            self._learner.end_turn()
        if self._is_enforcing and self.context.owns_root:
            await self._enforcer().report_unreviewed(self._checks())
        if self.context.is_delegate:
            return
        self._enforcer.cache_clear()
        self._memory.waived.clear()
        if lacks_first_commit(project.db, project.identity, project.root):
            recording = asyncio.to_thread(self._knowledge.place.note_first_commit)
            with suppress(TimeoutError):  # in a long history, the thread finishes by itself
                await asyncio.wait_for(recording, _FIRST_COMMIT_WAIT)
        if self._recaller.has_searched:
            self._embedding = asyncio.create_task(self._embed_backlog())

    async def close(self) -> None:
        if self._embedding:
            self._embedding.cancel()
        await self._learner.close()

    @property
    def _is_enforcing(self) -> bool:
        """Whether a call of this turn has met a check."""
        return bool(self._enforcer.cache_info().currsize)

    def _checks(self) -> list[Check]:
        return [check for check in checks_in(self._memory.view) if not check.is_for_the_gate]

    def _new_enforcer(self) -> "Enforcer":
        from kenning.features.memory.enforcing import Enforcer

        return Enforcer(self._memory)

    def _count_refusal(self, result: ToolResult, effects: Sequence[Effect]) -> None:
        view, root = self._memory.view, self.context.root
        for check in checks_in(view):
            if check.is_for_the_gate and any(check.rule.matches(one, root) for one in effects):
                rows.count_catch(view, check.item, shorten(result.subject, 200))

    def _read_files(self) -> None:
        """Once a message, so that nothing a call does to a file lifts a guard within the turn."""
        say = self.context.notify_once
        for problem in self._knowledge.file_problems():
            say(problem)
        self._has_read_files = True
        if not self.context.project.trusted and (file := self._memory.view.doubted_file()):
            say(
                f"Until you run `ken trust`, {file} counts only as hints, and its rules are not enforced.",
                "info",
            )

    async def _embed_backlog(self) -> None:
        try:
            while await asyncio.to_thread(self._knowledge.embed_backlog, _EMBEDDING_SLICE):
                await asyncio.sleep(_EMBEDDING_SLICE)
        except (KenError, sqlite3.Error, OSError) as error:
            log.info("Items were left without vectors: %s", error)
