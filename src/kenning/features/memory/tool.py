"""The `knowledge` tool. What its actions do is in tool_actions.py, loaded at the first call."""

from typing import Any

from msgspec.structs import replace

from kenning.features.memory.in_session import SessionMemory
from kenning.features.memory.tool_arguments import KnowledgeCall
from kenning.tools.base import Action, Tool, ToolContext, tool

_declare = tool(
    "knowledge",
    "Notes that outlive this chat. When the user corrects you or states a rule, add it, with their "
    "exact sentence as quote. replaces: an id. about: a path. To enforce it, forbid: command(npm *), "
    "edit(gen/**), code(GLOB, REGEX) or commit(REGEX), or require: command, edit or commit (when: a "
    "glob), with an example that breaks it and one that passes. history searches past chats.",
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
    for name in ("forbid", "require"):
        if isinstance(rules := tidy.get(name), list):
            tidy[name] = "\n".join(map(str, rules))
    return tidy
