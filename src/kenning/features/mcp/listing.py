"""Asks a running server what it offers."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import Client, MCPError
from mcp.shared.exceptions import ConnectionClosedError
from mcp_types import METHOD_NOT_FOUND

from kenning.features.mcp.catalogue import Catalogue, PromptArgument, ServerPrompt, ServerTool
from kenning.features.mcp.vetting import vet
from kenning.protocol.errors import ToolError
from kenning.protocol.words import shorten

MAX_PAGES = 100
MAX_TOOLS = 5000
MAX_INSTRUCTIONS = 2000  # characters


class Lister:
    """Also the client's middleware: the SDK would refuse a whole list over one bad tool."""

    def __init__(self) -> None:
        self._tools: dict[str, ServerTool] = {}
        self._left_out: dict[str, str] = {}

    async def __call__(
        self, message: Any, send: Callable[[Any], Awaitable[dict[str, Any]]]
    ) -> dict[str, Any]:
        result = await send(message)
        if message.method != "tools/list":
            return result
        listed = [tool for tool in result.get("tools") or [] if isinstance(tool, dict)]
        if len(self._tools) + len(listed) > MAX_TOOLS:
            raise ToolError(f"It lists over {MAX_TOOLS:,} tools.")
        vetted = await asyncio.to_thread(self._vet_all, listed)
        kept = [{"name": t.name, "inputSchema": {**t.schema, "type": "object"}} for t in vetted]
        return {**result, "tools": kept}

    def _vet_all(self, listed: list[dict[str, Any]]) -> list[ServerTool]:
        vetted = []
        for entry in listed:
            try:
                vetted.append(tool := vet(entry))
                self._tools.setdefault(tool.name, tool)
            except ValueError as error:
                self._left_out[shorten(str(entry.get("name")), 80)] = str(error)
        return vetted

    async def catalogue(self, client: Client) -> Catalogue:
        self._tools, self._left_out = {}, {}
        await _pages(client.list_tools, "tools", must_end=True)
        tools, offers = list(self._tools.values()), client.server_capabilities
        prompts = await _optional(_pages(client.list_prompts, "prompts")) if offers.prompts else []
        if offers.resources and await _optional(resource_lines(client, pages=1)):
            tools.append(_resource_tool(tools))
        instructions = (client.instructions or "").strip()[:MAX_INSTRUCTIONS]
        return Catalogue(tools, list(map(_prompt, prompts)), instructions, dict(self._left_out))


async def resource_lines(client: Client, pages: int = MAX_PAGES) -> list[str]:
    fixed = await _pages(client.list_resources, "resources", pages)
    templates = await _pages(client.list_resource_templates, "resource_templates", pages)
    found = [*((r.uri, r) for r in fixed), *((t.uri_template, t) for t in templates)]
    return [f"{uri}  {shorten(item.description or item.name, 200)}" for uri, item in found]


async def _pages(
    fetch: Callable[..., Awaitable[Any]],
    field: str,
    limit: int = MAX_PAGES,
    *,
    must_end: bool = False,
) -> list[Any]:
    items: list[Any] = []
    cursors: list[str | None] = [None]
    while len(cursors) <= limit:
        try:
            page = await fetch(cursor=cursors[-1])
        except MCPError as error:
            if error.code == METHOD_NOT_FOUND:
                break
            raise
        items += getattr(page, field)
        if not page.next_cursor or page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    if must_end and len(cursors) > limit:
        raise ToolError(f"Its list of {field} has over {limit} pages.")
    return items


async def _optional(listing: Awaitable[list[Any]]) -> list[Any]:
    """A server whose prompts or resources are broken still has its tools."""
    try:
        return await listing
    except ConnectionClosedError:
        raise
    except (MCPError, ValueError):
        return []


def _prompt(listed: Any) -> ServerPrompt:
    arguments = [PromptArgument(a.name, bool(a.required)) for a in listed.arguments or []]
    return ServerPrompt(listed.name, shorten(listed.description or "", 200), arguments)


def _resource_tool(tools: list[ServerTool]) -> ServerTool:
    name = "read_resource"
    while any(tool.name == name for tool in tools):
        name += "_"
    return ServerTool(
        name,
        "Read one of this server's resources. Without `uri`, list them.",
        {"type": "object", "properties": {"uri": {"type": "string"}}},
        is_read_only=True,
        reads_resources=True,
    )
