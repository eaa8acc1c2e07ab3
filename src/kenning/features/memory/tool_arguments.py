"""What a model passes to the `knowledge` tool."""

from typing import Literal

from kenning.protocol.knowledge import Scope
from kenning.tools.base import Arguments


class KnowledgeCall(Arguments):
    action: Literal["add", "search", "update", "tag", "link", "forget", "history"]
    text: str = ""
    scope: Scope | None = None
    quote: str = ""
    tags: list[str] = []
    replaces: str = ""
    about: str = ""
    forbid: str = ""
    require: str = ""
    when: str = ""
    breaks: str = ""
    passes: str = ""
    id: str = ""
    to: str = ""
    type: str = ""
