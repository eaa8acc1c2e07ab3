"""One session's log, and the context that it adds up to."""

import msgspec

from kenning.agent import history
from kenning.agent.project_state import ProjectState
from kenning.config.secrets import masked_within
from kenning.protocol.effects import Mode
from kenning.protocol.entries import (
    Compaction,
    Entry,
    Interrupted,
    Logged,
    ModeChanged,
    Rewind,
    Setup,
    Spend,
)
from kenning.protocol.messages import Message, PlanStep, Text, ToolResult, Usage, estimate_tokens


class Conversation:
    """The state of one log. It changes only through `add`, so a resumed one is the same."""

    def __init__(
        self, project: ProjectState, session_id: str, *, is_saved: bool, billed: bool = True
    ) -> None:
        self.id, self.is_saved = session_id, is_saved
        self._project = project
        self._billed = billed  # a delegated task's cost is logged by its parent
        self.seen: dict[str, str] = {}  # path to digest, of each file as the model last saw it
        self.call_ids: set[str] = set()
        self._replay()

    def add(self, entry: Entry) -> Logged:
        """Masks the secrets in an entry, commits it, and applies it."""
        if not (isinstance(entry, Message) and entry.role == "assistant"):  # that may be signed
            entry = masked_within(entry, self._project.settings.secrets())
        logged = self._project.store.append(self.id, entry, billed=self._billed)
        if isinstance(entry, Rewind):
            self._replay()
        else:
            self.entries.append(logged)
            self._count(entry)
            self._apply(entry)
        return logged

    @property
    def messages(self) -> list[Message]:
        """The context, repaired and ready to send. Not to be read while calls are running."""
        tail = history.repair(self._messages[self._repaired :])
        self._messages[self._repaired :] = tail
        replies = [index for index, message in enumerate(tail) if message.role == "assistant"]
        self._repaired += replies[-1] if replies else 0
        return self._messages

    @property
    def so_far(self) -> list[Message]:
        """The context as it stands, in which running calls have no result yet."""
        return list(self._messages)

    @property
    def tokens(self) -> int:
        """The size of the next request: the provider's last count, plus an estimate of the rest."""
        # Some servers count only what they had not cached, so a count far below ours is not used.
        return max(self._estimate + self._correction, self._estimate * 3 // 4)

    @property
    def uncounted_tokens(self) -> int:
        """The part of `tokens` that is only our estimate."""
        return self._estimate - self._counted_up_to

    @property
    def undercount(self) -> float:
        """The provider's count over our estimate."""
        return min(self.tokens / max(self._estimate, 1), 2)

    @property
    def fixed_tokens(self) -> int:
        if self.setup is None:
            return 0
        return estimate_tokens(self.setup.system + msgspec.json.encode(self.setup.tools).decode())

    def _replay(self) -> None:
        everything = self._project.store.entries(self.id) if self.is_saved else []
        self.entries = history.standing(everything)
        self.setup: Setup | None = None
        self.usage = Usage()  # of the whole session, rewound turns included
        self.plan: list[PlanStep] = []
        self.mode: Mode | None = None  # the latest, also after a rewind
        self.compactions = 0
        self.was_stopped = False  # by an interrupt or a rewind, since the last message
        self.seen.clear()
        self._reset([])
        for logged in everything:
            self._count(logged.entry)
        for logged in self.entries:
            self._apply(logged.entry)

    def _count(self, entry: Entry) -> None:
        if isinstance(entry, Message | Spend) and entry.usage:
            self.usage += entry.usage
        if isinstance(entry, Message):
            self.call_ids.update(call.id for call in entry.calls)
        if isinstance(entry, ModeChanged):
            self.mode = entry.mode
        if isinstance(entry, Message | Interrupted | Rewind):
            self.was_stopped = not isinstance(entry, Message)

    def _apply(self, entry: Entry) -> None:
        match entry:
            case Message(stop="refusal"):
                self._reset(history.without_declined(self.messages))
            case Message():
                self._append(entry)
                if entry.usage and entry.usage.input_tokens:
                    counted = entry.usage.input_tokens + history.message_tokens(entry)
                    self._correction = counted - self._estimate
                    self._counted_up_to = self._estimate
                for part in entry.parts:
                    if isinstance(part, Text | ToolResult):
                        self.seen.update(part.seen)
                for result in entry.results:
                    self.plan = result.plan or self.plan
            case Setup():
                self.setup = entry
                self._reset(self.messages)
            case Compaction():
                self.compactions += 1
                self._reset(compacted(self.messages, entry))

    def _reset(self, messages: list[Message]) -> None:
        self._messages: list[Message] = []
        self.notes: dict[str, Text] = {}  # the newest in the context with each label
        self._repaired = self._correction = self._counted_up_to = 0
        self._estimate: int = self.fixed_tokens
        for message in messages:
            self._append(history.without_reasoning(message))

    def _append(self, message: Message) -> None:
        self._messages.append(message)
        self._estimate += history.message_tokens(message)
        self.notes |= {note.label: note for note in history.notes_of(message)}


def compacted(messages: list[Message], compaction: Compaction) -> list[Message]:
    kept = messages[max(len(messages) - compaction.keep, 0) :]
    old = max(len(kept) - compaction.keep_whole, 0)
    kept = [*map(history.without_output, kept[:old]), *kept[old:]]
    if compaction.drop_images:
        kept = [history.without_images(message, "this model cannot see") for message in kept]
    return [*compaction.head, *kept]
