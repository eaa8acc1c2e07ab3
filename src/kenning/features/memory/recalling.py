"""Decides what a session is told: with a message, with a file, and after a summary."""

import asyncio
from collections.abc import Sequence

from kenning.agent.feature import Call
from kenning.features.memory import notes, recall
from kenning.features.memory.in_session import SessionMemory
from kenning.features.memory.selecting import (
    CODE_RULES,
    CODE_TOKENS,
    RANKED,
    Selection,
    room_for_code,
)
from kenning.features.memory.storage import rows
from kenning.features.memory.storage.view import View
from kenning.protocol.events import Event, Recalled, RecalledItem
from kenning.protocol.knowledge import Filter, Hit, Item
from kenning.protocol.messages import Message, Text, estimate_tokens
from kenning.workspace.line_changes import LineChanges

WINDOW_SHARE = 10  # the budget is at most a tenth of the window
MAX_OMITTED_SHOWN = 20
SHORTEST_RULE = 15  # tokens; less room than this is not worth a search


class Recaller:
    def __init__(self, memory: SessionMemory) -> None:
        self._memory, self._context = memory, memory.context
        self.last: Recalled | None = None
        self.has_searched = False
        self._all_fits = True
        self.room_for_code = CODE_TOKENS  # what is left in this turn

    @property
    def budget(self) -> int:
        allowed = self._context.settings.config.memory.recall_tokens
        return min(allowed, self._context.window // WINDOW_SHARE)

    async def for_message(self, message: Message) -> list[Text]:
        context, view = self._context, self._memory.view
        room = self.budget - notes.FRAME_TOKENS
        selection = Selection(notes.held_in(context.conversation.notes), room)
        selection.reconcile(view)
        if room <= 0:
            return self._send(view, selection, 0)
        self._all_fits = selection.take_all(view)
        if self._all_fits:
            return self._send(view, selection, len(selection.omitted))
        texts = [part for part in message.parts if isinstance(part, Text)]
        query = message.typed or " ".join(part.text[:2000] for part in texts)
        hits, total = await self._search(view, query, Filter(), RANKED)
        selection.take_best(view, hits, [part.label for part in texts if part.source == "attached"])
        present = {*selection.held, *selection.chosen}.difference(selection.retracted)
        return self._send(view, selection, total - len(present))

    def for_files(self, paths: list[str]) -> list[Text]:
        view = self._memory.view
        if not (items := view.about(paths)):
            return []
        held = notes.held_in(self._context.conversation.notes)
        selection = Selection(held, self.budget - notes.FRAME_TOKENS)
        selection.offer(items, "about a file")
        return self._send(view, selection, len(selection.omitted))

    async def for_code(self, call: Call) -> list[Text]:
        """A few rules that the model has not been sent, and that bear on what it has just written."""
        room = room_for_code(self.room_for_code, self.budget)
        if self._all_fits or room < SHORTEST_RULE:
            return []
        changes = [
            c for c in await self._context.changed_lines() if c.added and c.path in call.changed
        ]
        if not changes:
            return []
        standing = self._context.conversation.notes | {one.label: one for one in call.notes}
        selection = Selection(notes.held_in(standing), room)
        selection.offer(await self.bearing_on(changes, CODE_RULES), "bears on the code")
        sent = self._send(self._memory.view, selection, len(selection.omitted))
        self.room_for_code -= sum(estimate_tokens(text.text) for text in sent)
        return sent

    async def bearing_on(self, changes: Sequence[LineChanges], limit: int) -> list[Item]:
        """Stated items, best first."""
        from kenning.features.memory.code_query import code_query, passages

        view = self._memory.view
        if (
            self._all_fits
            and len(items := view.page(Filter(stated=True), limit + 1).items) <= limit
        ):
            return items
        query = await asyncio.to_thread(code_query, changes)
        hits, _ = await self._search(view, query, Filter(stated=True), 2 * limit, passages(changes))
        # A long rule takes the room of several short ones, so it must match better.
        hits.sort(key=lambda hit: -hit.score / recall.cost(hit.item) ** 0.65)
        return [hit.item for hit in hits[:limit]]

    def carried(self, budget: int) -> list[Text]:
        view, room = self._memory.view, min(budget, self.budget) - notes.FRAME_TOKENS
        items = recall.whole_store(view, room) or recall.pinned(view, room)[0]
        return [notes.knowledge_note({}, items)] if items else []

    async def _search(
        self, view: View, query: str, only: Filter, limit: int, passages: Sequence[str] = ()
    ) -> tuple[list[Hit], int]:
        context, loop = self._context, asyncio.get_running_loop()
        knowledge = self._memory.knowledge

        def emit(event: Event) -> None:
            loop.call_soon_threadsafe(context.emit, event)

        found = await asyncio.to_thread(
            knowledge.search, query, only, limit, view=view, passages=passages, emit=emit
        )
        self.has_searched = True
        if found.notice:
            context.notify_once(found.notice, "info")
        return found.hits, found.searched

    def _send(self, view: View, selection: Selection, left_out: int) -> list[Text]:
        items = selection.items
        event = Recalled(
            [_described(*pair) for pair in selection.chosen.values()],
            max(left_out, 0),
            [_described(*pair) for pair in list(selection.omitted.values())[:MAX_OMITTED_SHOWN]],
            selection.retracted,
        )
        if items or event.omitted or event.retracted:
            self.last = event
            self._context.emit(event)
        if not (items or selection.retracted):
            return []
        rows.count_uses(view.place, items)
        return [notes.knowledge_note(self._context.conversation.notes, items, selection.retracted)]


def _described(item: Item, why: str) -> RecalledItem:
    return RecalledItem(item.id, item.text, item.scope, item.stated, why, item.outdated)
