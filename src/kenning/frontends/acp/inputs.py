"""What an editor sends, in Kenning's terms: prompts and MCP servers."""

import base64
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema

from kenning.protocol.errors import UsageError
from kenning.protocol.mcp import McpServer
from kenning.protocol.messages import Attachment, Upload

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)
EditorServer = (
    schema.McpServerStdio | schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer
)


def read_prompt(blocks: Sequence[Block], root: Path) -> tuple[str, list[Attachment]]:
    """A mention stays in the sentence by its name, and its content is attached."""
    text = ""
    attachments: list[Attachment] = []
    for block in blocks:
        words, attachment = _read_block(block, root)
        would_run_on = text[-1:].strip() and words[:1].strip()
        text += f" {words}" if would_run_on else words
        attachments += [attachment] if attachment else []
    return text, attachments


def _read_block(block: Block, root: Path) -> tuple[str, Attachment | None]:
    match block:
        case schema.TextContentBlock():
            return block.text, None
        case schema.ImageContentBlock():
            return "", Upload(f"image.{block.mime_type.rpartition('/')[2]}", _decoded(block.data))
        case schema.ResourceContentBlock():
            path = _local(block.uri)
            return f"`{_name(block.uri, root)}`", path if path and os.path.exists(path) else None
        case schema.EmbeddedResourceContentBlock(resource=resource):
            name = _name(resource.uri, root)
            if isinstance(resource, schema.TextResourceContents):
                return f"`{name}`", Upload(name, resource.text.encode(errors="replace"))
            return f"`{name}`", Upload(name, _decoded(resource.blob))
    raise UsageError("Kenning takes text, files and images, and no audio.")


def _local(uri: str) -> Path | None:
    return Path(unquote(urlsplit(uri).path)) if uri.startswith("file:") else None


def _name(uri: str, root: Path) -> str:
    """With the lines that were selected."""
    path, lines = _local(uri), uri.partition("#")[2]
    if path is None:
        return uri
    name = path.relative_to(root) if path.is_relative_to(root) else path
    return f"{name}#{lines}" if lines else str(name)


def _decoded(data: str) -> bytes:
    try:
        return base64.b64decode(data)
    except ValueError as error:
        raise UsageError(f"An attachment is not valid base64: {error}.") from error


def read_servers(servers: Sequence[EditorServer]) -> dict[str, McpServer]:
    return {server.name: _read_server(server) for server in servers}


def _read_server(server: EditorServer) -> McpServer:
    if isinstance(server, schema.McpServerStdio):
        return McpServer(
            command=server.command,
            args=list(server.args),
            env={variable.name: variable.value for variable in server.env},
        )
    if isinstance(server, schema.AcpMcpServer):
        raise UsageError(f"The MCP server {server.name} must use stdio, http or sse.")
    headers = {header.name: header.value for header in server.headers}
    return McpServer(type=server.type, url=server.url, headers=headers)
