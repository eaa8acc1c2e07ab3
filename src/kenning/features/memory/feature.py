"""Recall, learning and guards, at the points where they meet a session."""

import asyncio
import logging
import sqlite3
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from kenning.agent.feature import Call, Feature
from kenning.app.project import Project
from kenning.app.startup import Announcer
from kenning.config.trust import under_session
from kenning.features.memory import announcing, notes
from kenning.features.memory.extracting import Extractor
from kenning.features.memory.joining import knowledge_of, place_of, view_of
from kenning.features.memory.recalling import Recaller
from kenning.features.memory.storage import rows
from kenning.features.memory.storage.view import CONFINED, STATED
from kenning.features.memory.syncing import sync
from kenning.features.memory.tool import Desk, knowledge_tool
from kenning.permissions.gate import Guard
from kenning.permissions.rules import parse_rule
from kenning.protocol.effects import Read, Write
from kenning.protocol.errors import KenError
from kenning.protocol.knowledge import Added, Item
from kenning.protocol.messages import Message, Text, ToolResult
from kenning.tools.base import Tool
from kenning.workspace.identity import lacks_first_commit, record_first_commit

if TYPE_CHECKING:
    from kenning.app.session import Session
    from kenning.features.memory.grounding import Said

MAX_MESSAGES_QUOTED = 50  # the newest of a session
_EMBEDDING_SLICE = 0.05  # seconds, so that a search never waits long for the index
_FIRST_COMMIT_WAIT = 0.2  # seconds

log = logging.getLogger(__name__)
_rule = lru_cache(maxsize=1024)(parse_rule)


class Memory(Feature):
    def __init__(self, session: "Session") -> None:
        super().__init__(session)
        self._has_read_files = False
        self._embedding: asyncio.Task[None] | None = None

    @cached_property
    def _desk(self) -> Desk:
        session = self.session
        return Desk(
            lambda: knowledge_of(session.project),
            lambda: view_of(session),
            self._said,
            self._settle,
        )

    async def tools(self) -> list[Tool]:
        return [knowledge_tool(self._desk)]

    def guards(self) -> list[Guard]:
        if not self._has_read_files:
            self._read_files()
        view = view_of(self.session)
        rules = view.guarding()
        if rules and self.session.mode == "unrestricted":  # any other asks about such a file
            rules += [
                (f"edit({name})", f"Only I change {name}, since it holds guards")
                for name in view.guarding_files()
            ]
        return [Guard(_rule(rule), words) for rule, words in rules]

    async def notes_for(self, message: Message) -> list[Text]:
        session = self.session
        if self._embedding:
            self._embedding.cancel()
        self._read_files()
        if session.parent is None and not session.turn.number:  # not for steering
            await session.shared(Extractor).begin_turn()
            announcing.announce_missed(session)
            await announcing.ask_about_waiting(session)
        return await session.shared(Recaller).for_message(message)

    async def after_call(self, call: Call, result: ToolResult) -> list[Text]:
        session = self.session
        if shown := self._desk.receipts.pop(call.id, None):
            return [notes.receipt(session.conversation.notes, *shown)]
        paths = [e.path for e in call.action.effects if isinstance(e, Read | Write)]
        if not paths:
            return []
        return session.shared(Recaller).for_files([session.context.shown(path) for path in paths])

    def carried_notes(self, budget: int) -> list[Text]:
        return self.session.shared(Recaller).carried(budget)

    async def end_turn(self) -> None:
        session = self.session
        if session.parent:
            return
        session.shared(Extractor).end_turn()
        place = place_of(session.project)
        if lacks_first_commit(place.db, place.identity, place.root):
            recording = asyncio.to_thread(
                lambda: record_first_commit(place.db, place.identity, place.root)
            )
            with suppress(TimeoutError):  # in a long history, the thread finishes by itself
                await asyncio.wait_for(recording, _FIRST_COMMIT_WAIT)
        if session.shared(Recaller).has_searched:
            self._embedding = asyncio.create_task(self._embed_backlog())

    async def close(self) -> None:
        if self._embedding:
            self._embedding.cancel()
        if self._has_read_files and self.session.parent is None:
            await self.session.shared(Extractor).close()

    @classmethod
    def erase(cls, project: Project, session_id: str) -> None:
        rows.erase_session(place_of(project), session_id)

    def _read_files(self) -> None:
        """Once a message, so that nothing a call does to a file lifts a guard within the turn."""
        session = self.session
        say = session.shared(Announcer).once
        for problem in sync(place_of(session.project)):
            say(problem, "warning")
        self._has_read_files = True
        doubted = f"active AND {CONFINED} AND file != '' AND NOT {STATED}"
        if not session.project.trusted and (
            found := view_of(session).select(doubted, "LIMIT 1", index="items_confined")
        ):
            say(
                f"Until you run `ken trust`, {found[0].file} holds only observations, and no guards."
            )

    def _said(self) -> "list[Said]":
        from kenning.features.memory.grounding import Said

        if under_session():  # the prompt comes from a model's command
            return []
        return [
            Said(self.session.id, logged.seq, logged.entry.typed, logged.created_at)
            for logged in self.session.conversation.entries
            if isinstance(logged.entry, Message) and logged.entry.typed
        ][-MAX_MESSAGES_QUOTED:]

    async def _settle(self, added: Added) -> Item:
        announcing.announce(self.session, added)
        return await announcing.ask_about(self.session, added.item)

    async def _embed_backlog(self) -> None:
        knowledge = knowledge_of(self.session.project)
        try:
            while await asyncio.to_thread(knowledge.embed_backlog, _EMBEDDING_SLICE):
                await asyncio.sleep(_EMBEDDING_SLICE)
        except (KenError, sqlite3.Error, OSError) as error:
            log.info("Items were left without vectors: %s", error)
