"""The knowledge graph as one session meets it: what it sees, what was typed, what was learned."""

from kenning.agent.context import Context
from kenning.features.memory.quotes import Said
from kenning.features.memory.service import Knowledge
from kenning.features.memory.showing import proposal_of
from kenning.features.memory.storage import rows
from kenning.features.memory.storage.view import View, history_of
from kenning.protocol.events import Choice, Learned
from kenning.protocol.knowledge import Item
from kenning.protocol.messages import Image, Message, Text

MAX_QUESTIONS = 3  # before one turn
MAX_MESSAGES_QUOTED = 50  # the newest of a session


class SessionMemory:
    def __init__(self, context: Context, knowledge: Knowledge) -> None:
        self.context, self.knowledge = context, knowledge
        self.waived: set[str] = set()  # the items whose checks do not hold for this turn
        # By call: the items that its result showed, and the ids that it withdrew.
        self.receipts: dict[str, tuple[list[Item], list[str]]] = {}

    @property
    def view(self) -> View:
        """A delegated task also sees what belongs to the sessions above it."""
        return View(self.knowledge.place, self.context.agent.name, self.context.lineage)

    @property
    def has_read(self) -> bool:
        """Whether the model has seen an attachment, or what another tool returned."""
        messages = [
            e.entry for e in self.context.conversation.entries if isinstance(e.entry, Message)
        ]
        return any(
            result.name != "knowledge" for message in messages for result in message.results
        ) or any(
            isinstance(part, Image) or (isinstance(part, Text) and part.source == "attached")
            for message in messages
            for part in message.parts
        )

    def said(self) -> list[Said]:
        """The newest things that the user typed: messages, and reasons for refusing a call."""
        context, said = self.context, []
        for logged in context.conversation.entries if not context.caller.is_model else []:
            if isinstance(message := logged.entry, Message):
                words = message.typed or "".join(result.reason for result in message.results)
                said += [Said(context.id, logged.seq, words, logged.created_at)] if words else []
        return said[-MAX_MESSAGES_QUOTED:]

    def offer(self, number: int) -> None:
        """Offers to keep what the user typed in an entry of the log."""
        from kenning.features.memory.learning import offer

        for said in self.said():
            if said.message == number and (item := offer(self.view, said)):
                self.announce(item, None)

    def announce(self, item: Item, replaced: Item | None) -> None:
        """If nobody is watching, it is kept for the next turn in this project."""
        if not self.context.broadcast.listeners:
            rows.keep_unannounced(self.knowledge.place, item.key)
            return
        self.context.emit(
            Learned(
                item.id,
                item.text,
                item.scope,
                item.stated,
                replaces=replaced.text if replaced else "",
                guard=", ".join(item.guards),
                proposal=proposal_of(self.view, item),
                is_offer=item.is_offer,
                trial=item.trial if item.proposed_guards else "",
            )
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
            "\n".join(filter(None, [item.text, item.trial and f"Tried: {item.trial}."])),
        )
        now = view.find(item.id)
        if now is None or proposal_of(view, now) != proposal:  # it was settled or changed meanwhile
            return now or item
        return self.knowledge.review(now.id, agrees=answer.choice == "yes") or now
