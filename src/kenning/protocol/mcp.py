"""An MCP server's settings, and its state."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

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


# `idle` is sound, and starts when it is called.
McpState = Literal["idle", "starting", "running", "needs_login", "failed", "disabled", "untrusted"]


class McpToolStatus(Struct, frozen=True):
    name: str
    description: str


class McpStatus(Struct, frozen=True):
    name: str
    source: str  # the file that sets it up
    transport: str
    target: str  # its command line or URL, with variables not filled in
    state: McpState
    error: str = ""  # the cause and the fix
    tools: list[McpToolStatus] = []
    prompts: list[str] = []
    left_out: dict[str, str] = {}  # a tool's name, and what is wrong with it


_MAX_SERVER = 32


def server_name(server: str) -> str:
    """How the names of its tools start."""
    return f"mcp__{plain_name(server)[:_MAX_SERVER]}"


def plain_name(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)
