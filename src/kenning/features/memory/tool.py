"""The `knowledge` tool. What its actions do is in knowledge_actions.py, loaded at the first call."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from msgspec.structs import replace

from kenning.features.memory.storage.view import View
from kenning.protocol.knowledge import Added, Item, Scope
from kenning.tools.base import Action, Arguments, Tool, ToolContext, tool

if TYPE_CHECKING:
    from kenning.features.memory.grounding import Said
    from kenning.features.memory.service import Knowledge


class Call(Arguments):
    action: Literal["add", "search", "update", "tag", "link", "forget", "history"]
    text: str = ""
    scope: Scope | None = None
    quote: str = ""
    tags: list[str] = []
    replaces: str = ""
    about: str = ""
    forbid: str = ""
    id: str = ""
    to: str = ""
    type: str = ""


@dataclass(frozen=True)
class Desk:
    """What a session hands the tool."""

    knowledge: "Callable[[], Knowledge]"
    view: Callable[[], View]
    said: "Callable[[], list[Said]]"
    # Shows the user what was stored and asks about its proposals. Returns the item as it then is.
    settle: Callable[[Added], Awaitable[Item]]
    # By call: the items that its result showed, and the ids that it withdrew.
    receipts: dict[str, tuple[list[Item], list[str]]] = field(default_factory=dict)


_declare = tool(
    "knowledge",
    "Notes that outlive this chat. When the user corrects you or states a rule, add it in their "
    "words, with quote. replaces: an id. about: a path. forbid: e.g. command(npm *), edit(gen/**). "
    "history searches past chats.",
    Call,
)


def knowledge_tool(desk: Desk) -> Tool:
    def prepare(call: Call, _: ToolContext) -> Action:
        from kenning.features.memory.tool_actions import prepare_call

        return prepare_call(call, desk)

    declared = _declare(prepare)
    return replace(
        declared, prepare=lambda given, context: declared.prepare(_tidied(given), context)
    )


def _tidied(given: dict[str, Any]) -> dict[str, Any]:
    """Models fill in every field that they see, and take one rule for a list of them."""
    tidy = {name: value for name, value in given.items() if value not in (None, "", [])}
    if tidy.get("action") == "create":
        tidy["action"] = "add"
    if isinstance(rules := tidy.get("forbid"), list):
        tidy["forbid"] = "\n".join(map(str, rules))
    return tidy
