"""`ken mcp`."""

import re
import shlex
from collections.abc import Callable
from typing import Any

import click
import msgspec

from kenning.app.browser import open_in_browser
from kenning.app.project import Project
from kenning.frontends.cli.common import (
    json_option,
    print_json,
    print_table,
    run_closing,
    with_project,
)
from kenning.frontends.common.plain import say, warn
from kenning.protocol.errors import KenError, UsageError
from kenning.protocol.mcp import McpAuth, McpOAuth, McpServer
from kenning.protocol.mcp_table import NO_SERVERS, status_table
from kenning.protocol.words import counted, shorten

_agent_option = click.option("--agent", metavar="NAME", help="Include this agent's own servers.")


def _scope_options(function: Callable[..., Any]) -> Callable[..., Any]:
    scopes = click.Choice(["project", "local", "user"])
    scope = click.option("--scope", "-s", type=scopes, help="`user` is the same as --global.")
    is_global = click.option("--global", "is_global", is_flag=True, help="For every workspace.")
    return is_global(scope(function))


class _AddCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise UsageError(
                f"{error.format_message()} If it is the server's, put -- before its command."
            ) from error


@click.group("mcp")
def command() -> None:
    """Set up MCP servers, or be one."""


@command.command("list")
@_agent_option
@json_option
@with_project
def list_servers(project: Project, agent: str | None, as_json: bool) -> None:
    """Start each server, and show how it is."""
    for warning in project.warnings:
        warn(warning)
    statuses = run_closing(project, project.mcp.check(agent))
    if as_json:
        return print_json(statuses)
    table = status_table(statuses)
    print_table(table.columns, table.rows, NO_SERVERS)
    if statuses and table.text:
        say(f"\n{table.text}")
    return None


@command.command("get")
@click.argument("name")
@_agent_option
@json_option
@with_project
def get(project: Project, name: str, agent: str | None, as_json: bool) -> None:
    """Start one server, and show its tools and what it printed."""

    async def look() -> None:
        server = project.mcp.find(name, agent)
        await server.start()
        status, log = server.status(), server.log.text().rstrip()
        if as_json:
            return print_json({**msgspec.to_builtins(status), "log": log})
        table = status_table([status])
        print_table(table.columns, table.rows, "")
        tools = "\n".join(f"{t.name}: {shorten(t.description, 100)}" for t in status.tools)
        for section in filter(None, [status.target, table.text, tools, log and f"Its log:\n{log}"]):
            say(f"\n{section}")
        return None

    run_closing(project, look())


@command.command("add", cls=_AddCommand)
@click.argument("name")
@click.argument("target", nargs=-1, metavar="URL | -- COMMAND [ARGS]...")
@click.option("--env", "-e", multiple=True, metavar="NAME=VALUE", help="For a command.")
@click.option("--header", "-H", multiple=True, metavar="'NAME: VALUE'", help="For a URL.")
@click.option("--bearer-token-env-var", metavar="NAME", help="The variable that holds a token.")
@click.option("--transport", "-t", metavar="stdio|http|sse", help="Found out when not given.")
@click.option("--url", help="The same as giving the URL after NAME.")
@click.option("--client-id", default="", help="Of an OAuth client that you registered.")
@click.option("--callback-port", type=click.IntRange(0, 65535), default=0, help="Of that client.")
@_scope_options
@with_project
def add(
    project: Project,
    name: str,
    target: tuple[str, ...],
    env: tuple[str, ...],
    header: tuple[str, ...],
    bearer_token_env_var: str | None,
    transport: str | None,
    url: str | None,
    client_id: str,
    callback_port: int,
    is_global: bool,
    scope: str | None,
) -> None:
    """Add a server to the workspace's .agents/mcp.json.

    \b
    ken mcp add files -- npx -y @modelcontextprotocol/server-filesystem .
    ken mcp add --global docs https://example.com/mcp -H 'Authorization: Bearer ${DOCS_TOKEN}'
    """
    words = [url, *target] if url else list(target)
    while words and re.match(r"\w+=", words[0]):  # Claude Code takes several after one --env
        env += (words.pop(0),)
    if not words:
        raise UsageError(f"Give a URL or a command: ken mcp add {name} -- COMMAND ARGS")
    oauth = McpOAuth(client_id, callback_port=callback_port) if client_id or callback_port else None
    if url or transport not in (None, "stdio") or re.match(r"\w+://", words[0]):
        if env or len(words) > 1:
            raise UsageError("A server with a URL takes --header, and no --env or arguments.")
        auth = McpAuth("token", bearer_token_env_var) if bearer_token_env_var else None
        headers = _pairs(header, ":", "--header 'NAME: VALUE'")
        server = McpServer(type=transport, url=words[0], headers=headers, auth=auth, oauth=oauth)
    elif header or bearer_token_env_var or oauth:
        raise UsageError("Headers and tokens are for a server with a URL. A command takes --env.")
    else:
        variables = _pairs(env, "=", "--env NAME=VALUE")
        server = McpServer(command=words[0], args=list(words[1:]), env=dict(variables))
    _added(project, name, server, "user" if is_global else scope)


@command.command("add-json")
@click.argument("name")
@click.argument("settings", metavar="JSON")
@_scope_options
@with_project
def add_json(
    project: Project, name: str, settings: str, is_global: bool, scope: str | None
) -> None:
    """Add a server from its entry in an mcp.json."""
    try:
        server = msgspec.json.decode(settings, type=McpServer, strict=False)
    except msgspec.DecodeError as error:
        raise UsageError(f'{error}. Write it as: {{"command": "npx", "args": [...]}}') from error
    for key in msgspec.json.decode(settings).keys() - set(McpServer.__struct_fields__):
        warn(f"Unknown key `{key}`, ignored.")
    _added(project, name, server, "user" if is_global else scope)


@command.command("remove")
@click.argument("name")
@_scope_options
@with_project
def remove(project: Project, name: str, is_global: bool, scope: str | None) -> None:
    """Remove a server, and the secrets that `add` stored for it."""
    where = is_global or (scope == "user" if scope else None)
    say(f"Removed {name} from {project.mcp.remove(name, is_global=where)}.")


@command.command("login")
@click.argument("name")
@click.option("--no-open", is_flag=True, help="Only print the address.")
@_agent_option
@with_project
def login(project: Project, name: str, no_open: bool, agent: str | None) -> None:
    """Log in to a server with OAuth, in the browser."""

    def show(url: str) -> None:
        warn(f"To log in, open {url}")
        if not no_open:
            open_in_browser(url)

    async def log_in() -> None:
        server = project.mcp.find(name, agent)
        await project.mcp.log_in(server, show)
        if server.error:
            raise KenError(f"Logged in, but {name} did not start. {server.error}")
        say(f"Logged in to {name}, which has {counted(len(server.status().tools), 'tool')}.")

    run_closing(project, log_in())


@command.command("logout")
@click.argument("name")
@_agent_option
@with_project
def logout(project: Project, name: str, agent: str | None) -> None:
    """Delete a server's OAuth tokens."""
    run_closing(project, project.mcp.log_out(project.mcp.find(name, agent)))
    say(f"Logged out of {name}.")


@command.command("serve")
@with_project
def serve(project: Project) -> None:
    """Offer this project's knowledge to another assistant, over stdio.

    What that assistant adds is an observation, until you confirm it with `ken memory review`.
    """
    from kenning.frontends.mcp_server import build_server

    build_server(project).run()


def _added(project: Project, name: str, server: McpServer, scope: str | None) -> None:
    say(f"Added {name} to {project.mcp.add(name, server, is_global=scope == 'user')}.")
    if scope == "local":
        warn("That file travels with the repository. For a server of your own, use --global.")
    if name in project.settings.mcp_servers:
        say(f"Try it: ken mcp get {shlex.quote(name)}")
    else:
        say("It is left out until you trust this workspace: ken trust")


def _pairs(given: tuple[str, ...], separator: str, form: str) -> dict[str, str]:
    parts = [text.partition(separator) for text in given]
    if not all(name.strip() and found for name, found, _ in parts):
        raise UsageError(f"Write it as: {form}")
    return {name.strip(): value.strip() for name, _, value in parts}
