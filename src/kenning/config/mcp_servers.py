"""MCP servers as `mcp.json`, `.mcp.json` and `mcp_servers` describe them."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from kenning.config.files import convert, read_json

# Other assistants keep these beside the keys that we read.
FOREIGN_KEYS = frozenset({"hyperchat", "description", "autoApprove", "alwaysAllow"})

Seconds = Annotated[float, Meta(gt=0, le=1e9)]


class McpAuth(Struct, frozen=True, omit_defaults=True):
    type: Literal["none", "token", "oauth"] = "none"
    token_env_var: str | None = None
    token_header: str = "Authorization"
    token_prefix: str = "Bearer"


class McpOAuth(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """For a server that wants its clients registered beforehand."""

    client_id: str = ""
    client_secret: str = ""
    callback_port: Annotated[int, Meta(ge=0, le=65535)] = 0
    scopes: str | list[str] = ""


class McpServer(Struct, frozen=True, omit_defaults=True):
    type: str | None = None
    transport: str | None = None  # another name for `type`
    command: str | None = None
    args: list[str | int | float] = []
    env: dict[str, str | int | float | bool] = {}
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    auth: McpAuth | None = None
    oauth: McpOAuth | None = None
    timeout: Seconds = 120  # for one call
    startup_timeout: Seconds = 60
    disabled: bool = False


class _McpFile(Struct, rename="camel"):
    mcp_servers: dict[str, McpServer] = {}


def read_mcp_file(path: Path, warnings: list[str]) -> dict[str, McpServer]:
    if not path.is_file():
        return {}
    return convert(read_json(path), _McpFile, path, warnings, FOREIGN_KEYS).mcp_servers
