"""Turns what a server returns into text and images for the model."""

from base64 import b64decode
from collections.abc import Sequence

import mcp_types as types
import msgspec

from kenning.protocol.errors import ToolError
from kenning.protocol.messages import Image
from kenning.tools.base import Output
from kenning.workspace.images import load_image

MAX_IMAGES = 8  # in one result

Block = types.ContentBlock | types.TextResourceContents | types.BlobResourceContents


def tool_output(result: types.CallToolResult) -> Output:
    blocks: list[Block] = list(result.content)
    # Servers are meant to repeat structured content as text, and not all do.
    has_text = any(isinstance(block, types.TextContent) for block in blocks)
    if result.structured_content is not None and not has_text:
        text = msgspec.json.encode(result.structured_content).decode()
        blocks.append(types.TextContent(type="text", text=text))
    return output_of(blocks, is_error=bool(result.is_error))


def output_of(blocks: Sequence[Block], *, is_error: bool = False) -> Output:
    images: list[Image] = []
    return Output("\n".join([_text(b, images) for b in blocks]), is_error=is_error, images=images)


def _text(block: Block, images: list[Image]) -> str:
    match block:
        case types.TextContent() | types.TextResourceContents():
            return block.text
        case types.EmbeddedResource():
            return f"[{block.resource.uri}]\n{_text(block.resource, images)}"
        case types.ResourceLink():
            return f"[Resource {block.uri}: {block.description or block.name}]"
        case types.ImageContent():
            return _attach(block.data, images)
        case types.BlobResourceContents() if (block.mime_type or "").startswith("image/"):
            return _attach(block.blob, images)
    return f"[Left out: {block.mime_type or 'binary'} data, which you cannot read.]"


def _attach(data: str, images: list[Image]) -> str:
    if len(images) == MAX_IMAGES:
        return f"[Left out: an image past the first {MAX_IMAGES}.]"
    label = f"Image {len(images) + 1}"
    try:
        images.append(load_image(b64decode(data), label))
    except (ToolError, ValueError):
        return "[Left out: an image that cannot be read.]"
    return f"[{label}]"
