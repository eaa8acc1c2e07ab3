"""Recall, learning and guards, at the points where they meet a session."""

import asyncio
import logging
import sqlite3
from contextlib import suppress
from functools import lru_cache

from kenning.agent.context import Context
from kenning.agent.feature import Call, Feature, SlashCommand
from kenning.features.memory import notes
from kenning.features.memory.extracting import Extractor
from kenning.features.memory.in_session import SessionMemory
from kenning.features.memory.recalling import Recaller
from kenning.features.memory.service import Knowledge
from kenning.features.memory.tool import knowledge_tool
from kenning.permissions.gate import Guard
from kenning.permissions.rules import parse_rule
from kenning.protocol.effects import Read, Write
from kenning.protocol.errors import KenError
from kenning.protocol.messages import Message, Text, ToolResult
from kenning.tools.base import Tool
from kenning.workspace.identity import lacks_first_commit

_EMBEDDING_SLICE = 0.05  # seconds, so that a search never waits long for the index
_FIRST_COMMIT_WAIT = 0.2  # seconds

log = logging.getLogger(__name__)
_rule = lru_cache(maxsize=1024)(parse_rule)


class Memory(Feature):
    tool_names = ("knowledge",)

    def __init__(self, context: Context, knowledge: Knowledge) -> None:
        super().__init__(context)
        self._knowledge, self._memory = knowledge, SessionMemory(context, knowledge)
        self._recaller, self._extractor = Recaller(self._memory), Extractor(self._memory)
        self._has_read_files = False
        self._embedding: asyncio.Task[None] | None = None

    def for_delegate(self, context: Context) -> "Memory":
        return Memory(context, self._knowledge)

    async def tools(self) -> list[Tool]:
        return [knowledge_tool(self._memory)]

    def commands(self) -> list[SlashCommand]:
        from kenning.features.memory.commands import MemoryCommands

        return MemoryCommands(self._memory, self._recaller).commands()

    def guards(self) -> list[Guard]:
        if not self._has_read_files:
            self._read_files()
        view = self._memory.view
        rules = view.guarding()
        if rules and self.context.mode == "unrestricted":  # any other asks about such a file
            rules += [
                (f"edit({name})", f"Only I change {name}, since it holds guards")
                for name in view.guarding_files()
            ]
        return [Guard(_rule(rule), words) for rule, words in rules]

    async def notes_for(self, message: Message) -> list[Text]:
        if self._embedding:
            self._embedding.cancel()
        self._read_files()
        if not (self.context.is_delegate or self.context.turn.number):  # not for steering
            await self._extractor.begin_turn()
            await self._memory.catch_up()
        return await self._recaller.for_message(message)

    def message_saved(self, number: int, message: Message) -> None:
        if message.typed:
            self._extractor.enqueue(number)

    async def after_call(self, call: Call, result: ToolResult) -> list[Text]:
        context = self.context
        if shown := self._memory.receipts.pop(call.id, None):
            return [notes.receipt(context.conversation.notes, *shown)]
        paths = [context.shown(e.path) for e in call.action.effects if isinstance(e, Read | Write)]
        return self._recaller.for_files(paths) if paths else []

    def carried_notes(self, budget: int) -> list[Text]:
        return self._recaller.carried(budget)

    async def end_turn(self) -> None:
        project = self.context.project
        if self.context.is_delegate:
            return
        self._extractor.end_turn()
        if lacks_first_commit(project.db, project.identity, project.root):
            recording = asyncio.to_thread(self._knowledge.place.note_first_commit)
            with suppress(TimeoutError):  # in a long history, the thread finishes by itself
                await asyncio.wait_for(recording, _FIRST_COMMIT_WAIT)
        if self._recaller.has_searched:
            self._embedding = asyncio.create_task(self._embed_backlog())

    async def close(self) -> None:
        if self._embedding:
            self._embedding.cancel()
        await self._extractor.close()

    def _read_files(self) -> None:
        """Once a message, so that nothing a call does to a file lifts a guard within the turn."""
        say = self.context.notify_once
        for problem in self._knowledge.file_problems():
            say(problem)
        self._has_read_files = True
        if not self.context.project.trusted and (file := self._memory.view.doubted_file()):
            say(
                f"Until you run `ken trust`, {file} holds only observations, and no guards.", "info"
            )

    async def _embed_backlog(self) -> None:
        try:
            while await asyncio.to_thread(self._knowledge.embed_backlog, _EMBEDDING_SLICE):
                await asyncio.sleep(_EMBEDDING_SLICE)
        except (KenError, sqlite3.Error, OSError) as error:
            log.info("Items were left without vectors: %s", error)
