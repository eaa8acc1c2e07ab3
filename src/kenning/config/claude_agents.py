"""An agent written for Claude Code, in our terms."""

from typing import Any

_TOOLS = {
    "Read": ["read_files"],
    "Glob": ["list_files"],
    "LS": ["list_files"],
    "Grep": ["search_files"],
    "Edit": ["edit_files"],
    "MultiEdit": ["edit_files"],
    "Write": ["write_files", "make_directory", "delete_files"],
    "Bash": ["command", "job"],
    "WebFetch": ["web_fetch"],
    "TodoWrite": ["plan"],
    "Task": ["delegate"],
    "Agent": ["delegate"],
    "Skill": ["load"],
}


def claude_fields(data: dict[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {key: data.get(key) for key in ("name", "description", "prompt")}
    if data.get("model") in ("haiku", "sonnet", "opus"):
        fields["modelKey"] = data["model"]
    if isinstance(data.get("tools"), list):
        fields["tools"] = _ours(data["tools"])
    if isinstance(data.get("disallowedTools"), list):
        barred = _ours(data["disallowedTools"])
        everything = [*_ours(list(_TOOLS)), "knowledge", "mcp__*"]
        fields["tools"] = [name for name in fields.get("tools", everything) if name not in barred]
        fields["blockMCPTools"] = [name for name in barred if name.startswith("mcp__")]
    return fields


def _ours(names: list[Any]) -> list[str]:
    bare = (str(name).partition("(")[0] for name in names)
    return list(
        dict.fromkeys(
            ours for name in bare for ours in _TOOLS.get(name, [name] * name.startswith("mcp__"))
        )
    )
