"""MCP servers as `mcp.json`, `.mcp.json` and `mcp_servers` describe them."""

from pathlib import Path

from msgspec import Struct

from kenning.config.files import convert, read_json
from kenning.protocol.mcp import McpServer

# Other assistants keep these beside the keys that we read.
FOREIGN_KEYS = frozenset({"hyperchat", "description", "autoApprove", "alwaysAllow"})


class _McpFile(Struct, rename="camel"):
    mcp_servers: dict[str, McpServer] = {}


def read_mcp_file(path: Path, warnings: list[str]) -> dict[str, McpServer]:
    if not path.is_file():
        return {}
    return convert(read_json(path), _McpFile, path, warnings, FOREIGN_KEYS).mcp_servers
