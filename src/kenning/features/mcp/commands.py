"""`/mcp`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from kenning.agent.context import Context
from kenning.agent.feature import SlashCommand
from kenning.protocol.errors import KenError, UsageError
from kenning.protocol.events import CommandOutput, Notice
from kenning.protocol.mcp_table import status_table
from kenning.protocol.words import counted, did_you_mean, shorten

if TYPE_CHECKING:
    from kenning.features.mcp.access import McpAccess
    from kenning.features.mcp.server import Server

_ACTIONS = ("status", "tools", "log", "restart", "login")


def mcp_command(context: Context, access: "Callable[[], McpAccess]") -> SlashCommand:
    async def run(arguments: str) -> None:
        context.emit(await _carry_out(context, access(), arguments))

    return SlashCommand(
        "mcp", "Show and manage MCP servers", run, "[status|tools|log|restart|login] [NAME]"
    )


async def _carry_out(context: Context, access: "McpAccess", arguments: str) -> CommandOutput:
    action, _, name = (part.strip() for part in (arguments or "status").partition(" "))
    if action not in _ACTIONS:
        raise UsageError(
            f"/mcp has no {action!r}.{did_you_mean(action, _ACTIONS)} It takes: {', '.join(_ACTIONS)}."
        )
    service, configured = access.service, access.configured()
    servers = [service.pick(name, configured)] if name else list(configured.values())
    if action == "status" or not servers:
        statuses = [server.status() for server in servers]
        return status_table(statuses if name else statuses + service.untrusted())
    if action == "tools":
        return await _tools(access, servers)
    if len(servers) > 1:
        raise UsageError(f"Name a server: /mcp {action} NAME. Servers: {', '.join(configured)}.")
    [server] = servers
    if action == "log":
        return CommandOutput(server.log.text() or "It has printed nothing.")
    if action == "login":
        await service.log_in(server, lambda url: context.emit(Notice(f"To log in, open {url}")))
    else:
        await server.restart()
    if server.state != "running":
        raise KenError(f"{server.name} did not start. {server.error or 'It is disabled.'}")
    tools = counted(len(server.status().tools), "tool")
    return CommandOutput(f"{server.name} is running, with {tools}.")


async def _tools(access: "McpAccess", servers: list["Server"]) -> CommandOutput:
    await access.discover()
    rows = [
        [f"{server.name}/{tool.name}", shorten(tool.description, 100)]
        for server in servers
        for tool in server.status().tools
    ]
    return CommandOutput("", ["Tool", "What it does"], rows) if rows else CommandOutput("No tools.")
