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
    """`left_out` counts what the context lacks, and `omitted` is what the budget kept out of it."""

    items: list[RecalledItem]
    left_out: int = 0
    omitted: list[RecalledItem] = []
    retracted: list[str] = []  # ids


class Learned(BaseEvent, frozen=True):
    """`/memory forget ID` drops the item."""

    id: str
    text: str
    scope: str
    stated: bool
    replaces: str = ""  # the text of the item that it superseded
    guard: str = ""  # the rules in force
    proposal: str = ""  # what waits for the user in `ken memory review`


KnowledgeEvent = Recalled | Learned
