"""The MCP servers as a table, for a command to show."""

from kenning.protocol.events import CommandOutput
from kenning.protocol.mcp import McpStatus

NO_SERVERS = "No MCP servers. Add one: ken mcp add NAME -- COMMAND, or ken mcp add NAME URL"


def status_table(statuses: list[McpStatus]) -> CommandOutput:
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
