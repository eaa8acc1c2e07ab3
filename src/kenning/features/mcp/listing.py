"""Asks a running server what it offers."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any

import jsonschema  # type: ignore[import-untyped]
import msgspec
from mcp import Client, MCPError
from mcp.shared.exceptions import ConnectionClosedError
from mcp_types import METHOD_NOT_FOUND

from kenning.features.mcp.catalogue import Catalogue, PromptArgument, ServerPrompt, ServerTool
from kenning.models.schemas import inline_references, plain_schema
from kenning.protocol.errors import ToolError
from kenning.protocol.words import shorten

MAX_DESCRIPTION = 2000  # characters
MAX_SCHEMA_BYTES = 100_000
_NOT_AT_THE_TOP = ("anyOf", "oneOf", "allOf", "not", "enum")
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


_CURRENT, *_OLDER = (
    draft(draft.META_SCHEMA)
    for draft in (
        jsonschema.Draft202012Validator,
        jsonschema.Draft7Validator,
        jsonschema.Draft4Validator,
    )
)
_PORTABLE_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


def vet(listed: dict[str, Any]) -> ServerTool:
    """Raises ValueError, saying what is wrong, for a tool that no model could call."""
    name, description = listed.get("name"), listed.get("description")
    if not isinstance(name, str) or not name.strip():
        raise ValueError("it has no name")
    given = listed.get("inputSchema") or {}
    if not isinstance(given, dict) or given.get("type", "object") != "object":
        raise ValueError("its schema is not that of an object")
    try:
        schema = {"type": "object", "properties": {}, **inline_references(given)}
        if len(msgspec.json.encode(schema)) > MAX_SCHEMA_BYTES:
            raise ValueError(f"its schema is over {MAX_SCHEMA_BYTES:,} bytes")
        schema = {key: value for key, value in schema.items() if value is not None}
        fault = next(_CURRENT.iter_errors(schema), None)
        if fault and not any(draft.is_valid(schema) for draft in _OLDER):
            raise ValueError(f"its schema is not valid: {shorten(fault.message, 120)}")
    except RecursionError as error:
        raise ValueError("its schema is nested too deeply") from error
    hints = listed.get("annotations")
    return ServerTool(
        name,
        description.strip()[:MAX_DESCRIPTION] if isinstance(description, str) else "",
        _with_items(schema),
        is_portable=fault is None and _is_portable(schema),
        is_read_only=isinstance(hints, dict) and hints.get("readOnlyHint") is True,
    )


def _is_portable(schema: dict[str, Any]) -> bool:
    try:
        plain_schema(schema)
    except (ValueError, TypeError, AttributeError):
        return False
    return (
        schema["type"] == "object"
        and not any(key in schema for key in _NOT_AT_THE_TOP)
        and all(map(_PORTABLE_NAME.fullmatch, schema.get("properties", {})))
    )


def _with_items(node: Any) -> Any:
    """OpenAI refuses an array that does not say what it holds."""
    if isinstance(node, list):
        return [_with_items(item) for item in node]
    if not isinstance(node, dict):
        return node
    filled = {
        key: value
        if key in ("enum", "const", "default", "examples") and "type" in node
        else _with_items(value)
        for key, value in node.items()
    }
    kinds = node.get("type")
    is_array = kinds == "array" or (isinstance(kinds, list) and "array" in kinds)
    return {"items": {}, **filled} if is_array else filled
