"""What is asked of a model, in a form that belongs to no provider."""

from typing import Any

from msgspec import Struct

from kenning.protocol.messages import Message, ToolSpec
from kenning.protocol.options import Effort


class Request(Struct, frozen=True, kw_only=True):
    system: str
    messages: list[Message]
    tools: list[ToolSpec] = []
    max_tokens: int = 4096
    effort: Effort | None = None
    may_think: bool = True  # False turns reasoning off, on a server that has a switch for it
    temperature: float | None = None
    # Makes the reply JSON of this shape. Every object in it must require all its properties
    # and set additionalProperties to false, or OpenAI and Anthropic refuse it.
    schema: dict[str, Any] | None = None
    # Only llama.cpp is sent these two, so the prompt must ask for the same.
    grammar: str = ""  # GBNF
    copy_penalty: float = 0  # taken off the logit of a token that goes on copying the prompt
    fixed_messages: int = 0  # how many of the first are the same in every run, as examples are
    cache_key: str = ""
