"""Leaves out signed reasoning that the provider has refused.

A signature holds for one account and one prefix. After a change of key, or behind a gateway that
edits requests, every later request of the conversation would be refused for it.
"""

import re

import msgspec
from msgspec.structs import replace

from kenning.models.request import Request
from kenning.protocol.messages import Message, Part, Reasoning, ToolCall

_REFUSAL = re.compile(
    r"(?i)signature.{0,20}thinking|thinking.{0,80}cannot be modified|thought.signature"
    r"|invalid .data. in .redacted_thinking|encrypted.content|of type 'reasoning' was provided"
)


class RefusedSignatures:
    def __init__(self) -> None:
        self._refused: set[bytes] = set()

    def learn(self, sent: Request, refusal: str) -> bool:
        """Whether there is now more to leave out. It is not told which one, so all of them go."""
        if not _REFUSAL.search(refusal):
            return False
        signed = {mark for m in sent.messages for part in m.parts if (mark := _mark(part))}
        self._refused |= signed
        return bool(signed)

    def removed_from(self, request: Request) -> Request:
        if not self._refused:
            return request
        return replace(request, messages=[self._cleared(m) for m in request.messages])

    def _cleared(self, message: Message) -> Message:
        parts = [_unsigned(p) if _mark(p) in self._refused else p for p in message.parts]
        return replace(message, parts=parts)


def _mark(part: Part) -> bytes:
    if isinstance(part, Reasoning) and part.replay:
        return msgspec.json.encode(part.replay)
    return part.signature.encode() if isinstance(part, ToolCall) else b""


def _unsigned(part: Part) -> Part:
    return replace(part, signature="") if isinstance(part, ToolCall) else replace(part, replay=[])
