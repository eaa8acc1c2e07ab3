"""The knowledge graph as one session meets it: what it sees, what was typed, what was learned."""

from typing import TYPE_CHECKING

from kenning.agent.context import Context
from kenning.features.memory.service import Knowledge
from kenning.features.memory.showing import proposal_of
from kenning.features.memory.storage import rows
from kenning.features.memory.storage.view import View, history_of
from kenning.protocol.events import Choice, Learned
from kenning.protocol.knowledge import Item
from kenning.protocol.messages import Message
from kenning.store.words import short_hash

if TYPE_CHECKING:
    from kenning.features.memory.grounding import Said

MAX_QUESTIONS = 3  # before one turn
MAX_MESSAGES_QUOTED = 50  # the newest of a session


class SessionMemory:
    def __init__(self, context: Context, knowledge: Knowledge) -> None:
        self.context, self.knowledge = context, knowledge
        # By call: the items that its result showed, and the ids that it withdrew.
        self.receipts: dict[str, tuple[list[Item], list[str]]] = {}

    @property
    def view(self) -> View:
        """A delegated task also sees what belongs to the sessions above it."""
        return View(self.knowledge.place, self.context.agent.name, self.context.lineage)

    @property
    def provider(self) -> str:
        """Stands for whoever receives this session's messages. A URL may hold a key, so it is hashed."""
        endpoint = self.context.model.endpoint
        return short_hash(f"{endpoint.provider.name} {endpoint.base_url}")

    def said(self) -> "list[Said]":
        from kenning.features.memory.grounding import Said

        context = self.context
        if context.caller.is_model:
            return []
        return [
            Said(context.id, logged.seq, logged.entry.typed, logged.created_at)
            for logged in context.conversation.entries
            if isinstance(logged.entry, Message) and logged.entry.typed
        ][-MAX_MESSAGES_QUOTED:]

    def announce(self, item: Item, replaced: Item | None) -> None:
        """If nobody is watching, it is kept for the next turn in this project."""
        if not self.context.broadcast.listeners:
            rows.keep_unannounced(self.knowledge.place, item.key)
            return
        old, guards = replaced.text if replaced else "", ", ".join(item.guards)
        proposal = proposal_of(self.view, item)
        self.context.emit(
            Learned(item.id, item.text, item.scope, item.stated, old, guards, proposal)
        )

    async def catch_up(self) -> None:
        """Shows what was learned unseen, and asks about what stated items propose."""
        view = self.view
        for item in rows.take_unannounced(view):
            if item.active:
                self.announce(item, next(iter(history_of(view, item)), None))
        for item in view.proposing(MAX_QUESTIONS) if self.context.caller.can_ask else []:
            await self.ask_about(item)

    async def ask_about(self, item: Item) -> Item:
        """Returns the item as it then is. What an observation proposes waits for the review."""
        view, caller = self.view, self.context.caller
        proposal = proposal_of(view, item)
        if not (proposal and item.stated and caller.can_ask) or caller.is_model:
            return item
        answer = await self.context.ask(
            "guard" if item.proposed_guards else "confirm",
            f"From now on, {proposal}?",
            [Choice("yes", "Yes"), Choice("no", "No, only keep the note")],
            item.text,
        )
        now = view.find(item.id)
        if now is None or proposal_of(view, now) != proposal:  # it was settled or changed meanwhile
            return now or item
        return self.knowledge.review(now.id, agrees=answer.choice == "yes") or now
