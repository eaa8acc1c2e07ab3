"""Decides what a session is told: with a message, with a file, and after a summary."""

import asyncio
from collections.abc import Iterable

from kenning.features.memory import notes, recall
from kenning.features.memory.in_session import SessionMemory
from kenning.features.memory.pending import pending_items
from kenning.features.memory.storage import queue, rows
from kenning.features.memory.storage.retractions import was_declined
from kenning.features.memory.storage.view import View
from kenning.protocol.events import Event, Recalled, RecalledItem
from kenning.protocol.knowledge import Filter, Hit, Item
from kenning.protocol.messages import Message, Text

WINDOW_SHARE = 10  # the budget is at most a tenth of the window
MAX_OMITTED_SHOWN = 20


class _Selection:
    """What one note will hold."""

    def __init__(self, held: notes.Held, budget: int) -> None:
        self.held, self.room = held, budget
        self.chosen: dict[str, tuple[Item, str]] = {}
        self.omitted: dict[str, tuple[Item, str]] = {}
        self.retracted: list[str] = []

    def offer(self, items: Iterable[Item], why: str) -> None:
        for item in items:
            if item.id in self.chosen or notes.is_held(item, self.held):
                continue
            if recall.cost(item) <= self.room:
                self.room -= recall.cost(item)
                self.chosen[item.id] = item, why
                self.omitted.pop(item.id, None)
            else:
                self.omitted.setdefault(item.id, (item, why))


class Recaller:
    def __init__(self, memory: SessionMemory) -> None:
        self._memory, self._context = memory, memory.context
        self.last: Recalled | None = None
        self.has_searched = False

    @property
    def budget(self) -> int:
        allowed = self._context.settings.config.memory.recall_tokens
        return min(allowed, self._context.window // WINDOW_SHARE)

    async def for_message(self, message: Message) -> list[Text]:
        context, view = self._context, self._memory.view
        room = self.budget - notes.FRAME_TOKENS
        selection = _Selection(notes.held_in(context.conversation.notes), room)
        self._reconcile(view, selection)
        if room <= 0:
            return self._send(view, selection, 0)
        selection.offer(recall.within(self._pending(view), room // 4)[0], "typed earlier")
        if (everything := recall.whole_store(view, room)) is not None:
            selection.offer(everything, "all fits")
            return self._send(view, selection, len(selection.omitted))
        pinned, unpinned = recall.pinned(view, int(room * recall.PINNED_SHARE))
        selection.offer(pinned, "pinned")
        texts = [part for part in message.parts if isinstance(part, Text)]
        attached = [part.label for part in texts if part.source == "attached"]
        selection.offer(view.about(attached), "about a file")
        query = message.typed or " ".join(part.text[:2000] for part in texts)
        hits, total = await self._search(view, query)
        shown = {item.id for item in recall.distinct([*pinned, *(hit.item for hit in hits)])}
        for hit in hits:
            selection.offer([hit.item] if hit.item.id in shown else [], hit.why)
        for item in unpinned:
            if item.id not in selection.chosen and item.id not in selection.held:
                selection.omitted.setdefault(item.id, (item, "pinned"))
        present = {*selection.held, *selection.chosen}.difference(selection.retracted)
        return self._send(view, selection, total - sum(not queue.is_name(id_) for id_ in present))

    def for_files(self, paths: list[str]) -> list[Text]:
        view = self._memory.view
        if not (items := view.about(paths)):
            return []
        held = notes.held_in(self._context.conversation.notes)
        selection = _Selection(held, self.budget - notes.FRAME_TOKENS)
        selection.offer(items, "about a file")
        return self._send(view, selection, len(selection.omitted))

    def carried(self, budget: int) -> list[Text]:
        view, room = self._memory.view, min(budget, self.budget) - notes.FRAME_TOKENS
        items = recall.whole_store(view, room) or recall.pinned(view, room)[0]
        return [notes.knowledge_note({}, items)] if items else []

    def _reconcile(self, view: View, selection: _Selection) -> None:
        """Withdraws what no longer holds, whatever the budget, and sends again what has changed."""
        now = view.by_ids(selection.held) if selection.held else {}
        for item_id in selection.held:
            item = now.get(item_id)
            if item and item.active:
                selection.offer([item], "changed")
                if selection.omitted.pop(item_id, None):
                    selection.retracted.append(item_id)
            elif not queue.is_name(item_id) or was_declined(view.place, item_id):
                selection.retracted.append(item_id)

    def _pending(self, view: View) -> list[Item]:
        context = self._context
        if not context.settings.config.memory.extract_every:
            return []
        items = pending_items(view.place, self._memory.provider)
        return [item for item in items if item.origin.session != context.id]

    async def _search(self, view: View, query: str) -> tuple[list[Hit], int]:
        context, loop = self._context, asyncio.get_running_loop()
        knowledge = self._memory.knowledge

        def emit(event: Event) -> None:
            loop.call_soon_threadsafe(context.emit, event)

        found = await asyncio.to_thread(
            knowledge.search, query, Filter(), recall.MAX_RETRIEVED, view=view, emit=emit
        )
        self.has_searched = True
        if found.notice:
            context.notify_once(found.notice, "info")
        return found.hits, found.searched

    def _send(self, view: View, selection: _Selection, left_out: int) -> list[Text]:
        items = [item for item, _ in selection.chosen.values()]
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
