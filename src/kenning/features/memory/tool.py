"""The `knowledge` tool. What its actions do is in tool_actions.py, loaded at the first call."""

from typing import Any

from msgspec.structs import replace

from kenning.features.memory.in_session import SessionMemory
from kenning.features.memory.tool_arguments import KnowledgeCall
from kenning.tools.base import Action, Tool, ToolContext, tool

_declare = tool(
    "knowledge",
    "Notes that outlive this chat. When the user corrects you or states a rule, add it in their "
    "words, with quote. replaces: an id. about: a path. forbid: e.g. command(npm *), edit(gen/**). "
    "history searches past chats.",
    KnowledgeCall,
)


def knowledge_tool(memory: SessionMemory) -> Tool:
    def prepare(call: KnowledgeCall, _: ToolContext) -> Action:
        from kenning.features.memory.tool_actions import prepare_call

        return prepare_call(call, memory)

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
