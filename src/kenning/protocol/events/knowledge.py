"""What the knowledge graph gave and gained."""

from msgspec import Struct

from kenning.protocol.events.base import BaseEvent


class RecalledItem(Struct, frozen=True):
    id: str
    text: str
    scope: str
    stated: bool
    why: str
    outdated: bool = False


class Recalled(BaseEvent, frozen=True):
    items: list[RecalledItem]
    left_out: int = 0


class Learned(BaseEvent, frozen=True):
    """`/memory forget ID` drops the item."""

    id: str
    text: str
    scope: str
    stated: bool
    replaces: str = ""  # the text of the item that it superseded
    guard: str = ""


KnowledgeEvent = Recalled | Learned
