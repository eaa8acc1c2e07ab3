"""`/mcp`."""

from typing import TYPE_CHECKING

from kenning.app.commands.base import slash
from kenning.protocol.errors import KenError, UsageError
from kenning.protocol.events import CommandOutput, Notice
from kenning.protocol.words import counted, did_you_mean, shorten

if TYPE_CHECKING:
    from kenning.app.session import Session
    from kenning.features.mcp.access import McpAccess
    from kenning.features.mcp.server import McpStatus, Server

_ACTIONS = ("status", "tools", "log", "restart", "login")
NO_SERVERS = "No MCP servers. Add one: ken mcp add NAME -- COMMAND, or ken mcp add NAME URL"


@slash("mcp", "Show and manage MCP servers", "[tools|log|restart|login] [NAME]", _ACTIONS)
async def _mcp(session: "Session", arguments: str) -> None:
    from kenning.features.mcp.feature import Mcp

    access = session.shared(Mcp).access
    action, _, name = (part.strip() for part in (arguments or "status").partition(" "))
    if action not in _ACTIONS:
        raise UsageError(
            f"/mcp has no {action!r}.{did_you_mean(action, _ACTIONS)} It takes: {', '.join(_ACTIONS)}."
        )
    configured = access.configured()
    servers = [access.pool.pick(name, configured)] if name else list(configured.values())
    if action == "status" or not servers:
        statuses = [server.status() for server in servers]
        session.emit(status_table(statuses if name else statuses + access.pool.untrusted()))
    elif action == "tools":
        session.emit(await _tools(access, servers))
    elif len(servers) > 1:
        raise UsageError(f"Name a server: /mcp {action} NAME. Servers: {', '.join(configured)}.")
    elif action == "log":
        session.emit(CommandOutput(servers[0].log.text() or "It has printed nothing."))
    else:
        await _start_again(session, servers[0], log_in=action == "login")


def status_table(statuses: list["McpStatus"]) -> CommandOutput:
    if not statuses:
        return CommandOutput(NO_SERVERS)
    rows = [
        [s.name, s.state.replace("_", " "), str(len(s.tools) or ""), s.transport, s.source]
        for s in statuses
    ]
    problems = [f"{s.name}: {s.error}" for s in statuses if s.error]
    problems += [
        f"{s.name}/{tool} is left out: {fault}."
        for s in statuses
        for tool, fault in s.left_out.items()
    ]
    return CommandOutput("\n".join(problems), ["Server", "State", "Tools", "Type", "From"], rows)


async def _tools(access: "McpAccess", servers: list["Server"]) -> CommandOutput:
    await access.discover()
    rows = [
        [f"{server.name}/{tool.name}", shorten(tool.description, 100)]
        for server in servers
        for tool in server.status().tools
    ]
    return CommandOutput("", ["Tool", "What it does"], rows) if rows else CommandOutput("No tools.")


async def _start_again(session: "Session", server: "Server", *, log_in: bool) -> None:
    if log_in:
        await server.login(lambda url: session.emit(Notice(f"To log in, open {url}")))
    else:
        await server.restart()
    if server.state != "running":
        raise KenError(f"{server.name} did not start. {server.error or 'It is disabled.'}")
    tools = counted(len(server.status().tools), "tool")
    session.emit(CommandOutput(f"{server.name} is running, with {tools}."))


COMMANDS = [_mcp]
