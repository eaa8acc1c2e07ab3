"""One of HyperChat's chat logs."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from kenning.importers.conversation import Conversation, image
from kenning.importers.hyperchat.tools import our_call
from kenning.importers.reading import read_data
from kenning.protocol.messages import Part


class _Part(Struct):
    text: str = ""
    image_url: dict[str, Any] = {}


class _Function(Struct):
    name: str
    args: Any = None


class _Call(Struct):
    function: _Function
    id: str | int = ""


class _Message(Struct):
    role: str
    content: str | list[_Part] = ""
    content_date: float = 0
    content_status: str = ""
    content_tool_calls: list[_Call] = []
    tool_call_id: str | int = ""
    memory_key_points: list[str] = []


class _Log(Struct, rename="camel"):
    messages: list[_Message]
    key: str | int = ""
    date_time: float = 0
    chat_type: str = "user"


def read_chatlog(path: Path, agent: str, *, is_users: bool) -> Conversation:

    log = read_data(path, _Log)
    dates = [*(message.content_date for message in log.messages), log.date_time]
    started = next((date / 1000 for date in dates if date), 0) or path.stat().st_mtime
    key, is_typed = f"{agent} {log.key or path.stem}", is_users and log.chat_type == "user"
    conversation = Conversation("HyperChat", key, started, agent, is_users=is_typed)
    for message in log.messages:
        content, at = message.content, message.content_date / 1000
        parts = [_Part(content)] if isinstance(content, str) else content
        text = "\n".join(part.text for part in parts if part.text)
        match message.role:
            case "user":
                images: list[Part] = [
                    image(str(p.image_url.get("url"))) for p in parts if p.image_url
                ]
                conversation.user(text, at, images)
            case "assistant":
                calls = [
                    (str(call.id), *our_call(call.function.name, call.function.args))
                    for call in message.content_tool_calls
                ]
                conversation.reply(text, at, calls)
            case "tool":
                is_error = message.content_status == "error"
                conversation.result(str(message.tool_call_id), text, at, is_error=is_error)
            case "hyper_memory" if text and message.content_status in ("", "success"):
                points = (f"- {point}" for point in message.memory_key_points)
                conversation.summary("\n".join([text, *points]), at)
    return conversation
