"""The tools of HyperChat's built-in servers, and ours that stand for them."""

from typing import Any

from kenning.protocol.mcp import server_name

_BUILT_IN = {
    "hyper_system": {
        "read_file": ["read_files"],
        "read_many_files": ["read_files"],
        "list_directory": ["list_files"],
        "glob": ["list_files"],
        "search_file_content": ["search_files"],
        "replace": ["edit_files"],
        "write_file": ["write_files", "make_directory", "delete_files"],
        "run_shell_command": ["command", "job"],
        "web_fetch": ["web_fetch"],
    },
    "hyper_browser": {"fetch": ["web_fetch"]},
}
# For a saved call: our tool, and their name for each of its arguments.
_CALLS = {
    "hyper_system_run_shell_command": ("command", {"command": "command"}),
    "hyper_system_read_file": ("read_files", {"path": "absolute_path"}),
    "hyper_system_write_file": ("write_files", {"path": "absolute_path", "content": "content"}),
    "hyper_system_replace": (
        "edit_files",
        {"path": "absolute_path", "old_string": "old_text", "new_string": "new_text"},
    ),
}


def is_built_in(server: str) -> bool:
    return server.startswith("hyper_")


def tool_fields(
    allowed: list[str], blocked: list[str]
) -> tuple[list[str] | None, list[str], list[str]]:
    """Our `tools`, `allowMCPs` and `blockMCPTools`. In HyperChat every tool is a server's."""
    wanted = list(map(_split, allowed))
    servers = list(dict.fromkeys(server for server, _ in wanted if not is_built_in(server)))
    still_blocked = [entry for entry in blocked if not is_built_in(entry.strip())]
    barred = {name for entry in blocked for name in _ours(*_split(entry))}
    if ("hyper_system", "") in wanted and not barred and not any(tool for _, tool in wanted):
        return None, servers, still_blocked
    tools = [name for entry in wanted for name in _ours(*entry) if name not in barred]
    tools += [f"{server_name(s)}__{tool or '*'}" for s, tool in wanted if s in servers]
    if servers and not any(tool for server, tool in wanted if server in servers):
        tools.append("mcp_call")  # reaches every tool of those servers
    return (
        list(dict.fromkeys([*tools, "knowledge", "load"] if tools else [])),
        servers,
        still_blocked,
    )


def our_call(name: str, arguments: Any) -> tuple[str, Any]:
    """A model copies what it sees in the history, so the common calls take our form."""
    ours, keys = _CALLS.get(name, ("", {}))
    if not (ours and isinstance(arguments, dict) and arguments.keys() >= set(keys.values())):
        return name, arguments
    given = {key: arguments[theirs] for key, theirs in keys.items()}
    if ours == "read_files":
        return ours, {"paths": [given["path"]]}
    return ours, given if ours == "command" else {"files": [given]}


def _split(entry: str) -> tuple[str, str]:
    server, _, tool = entry.partition(">")
    return server.strip(), tool.strip()


def _ours(server: str, tool: str) -> list[str]:
    tools = _BUILT_IN.get(server, {})
    return [name for theirs, names in tools.items() if tool in ("", theirs) for name in names]
