"""A conversation in a form that belongs to no provider."""

from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any, Literal

import msgspec
from msgspec import Struct

# Only `typed` text is the user's own word. `context` is what Kenning adds.
Source = Literal["typed", "template", "attached", "context", "model"]
Stop = Literal["end", "tool_calls", "length", "refusal", "interrupted"]


IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff"})
MAX_TEXT_BYTES = 20_000_000


class Upload(Struct, frozen=True):
    """Content that is not a file on this machine: a pipe, a paste or a browser's upload."""

    name: str
    content: bytes
    is_message: bool = False  # piped text with no prompt beside it


Attachment = Path | str | Upload


class Text(Struct, tag="text", frozen=True, omit_defaults=True):
    text: str
    source: Source = "model"
    label: str = ""
    seen: dict[str, str] = {}  # for an attached file, as in ToolResult
    phase: str = ""  # Responses marks commentary, and wants the mark back.


class Image(Struct, tag="image", frozen=True, omit_defaults=True):
    media_type: str
    data: str  # base64
    label: str = ""

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


class Reasoning(Struct, tag="reasoning", frozen=True, omit_defaults=True):
    text: str = ""
    # The provider's own blocks, signatures included, to be sent back untouched.
    replay: list[dict[str, Any]] = []


class ToolCall(Struct, tag="tool_call", frozen=True, omit_defaults=True):
    id: str
    name: str
    arguments: str  # as the model wrote them, so not always JSON
    signature: str = ""
    cut_off: bool = False

    def parsed_arguments(self) -> dict[str, Any] | None:
        try:
            return msgspec.json.decode(self.arguments.strip() or "{}", type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError):
            return None


class FileDiff(Struct, frozen=True, omit_defaults=True):
    path: str
    diff: str  # unified
    added: int = 0
    removed: int = 0

    @property
    def text(self) -> str:
        """For showing without a heading: a binary file's diff does not name it."""
        return f"{self.path}: {self.diff}" if self.diff.startswith("Binary file") else self.diff


class PlanStep(Struct, frozen=True):
    text: str
    status: Literal["pending", "active", "done"] = "pending"


class ToolResult(Struct, tag="tool_result", frozen=True, omit_defaults=True):
    """`text`, `images` and `notes` are for the model; the rest is for the screen."""

    call_id: str
    name: str
    text: str
    is_error: bool = False
    images: list[Image] = []
    notes: list[Text] = []
    subject: str = ""  # what the call was about, such as its command
    summary: str = ""  # how it went
    refused: bool = False
    is_pending: bool = False  # it reports on something that is still running
    reason: str = ""  # what the user typed when they refused it
    diffs: list[FileDiff] = []
    plan: list[PlanStep] = []
    # Path to digest of each file that the model now knows, so a resumed session knows it too.
    seen: dict[str, str] = {}

    @property
    def full_text(self) -> str:
        return "\n\n".join([self.text or "(no output)", *(note.text for note in self.notes)])


Part = Text | Image | Reasoning | ToolCall | ToolResult


class Usage(Struct, frozen=True, omit_defaults=True):
    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None  # US dollars; None where the price is unknown

    def __add__(self, other: "Usage") -> "Usage":
        priced = self.cost is not None or other.cost is not None
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            (self.cost or 0) + (other.cost or 0) if priced else None,
        )


class Draft(Struct, frozen=True):
    """A message as the user wrote it."""

    text: str
    uploads: list[Upload] = []


class Message(Struct, tag="message", frozen=True, omit_defaults=True):
    """A `tool` message holds one result, so that each is saved the moment it exists."""

    role: Literal["user", "assistant", "tool"]
    parts: list[Part]
    model: str = ""
    usage: Usage | None = None
    stop: Stop | None = None
    steers: bool = False  # the user typed it during a turn, to which it belongs

    @property
    def text(self) -> str:
        separator = "" if self.role == "assistant" else "\n\n"
        return separator.join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def typed(self) -> str:
        """The user's own words."""
        return "\n".join(p.text for p in self.parts if isinstance(p, Text) and p.source == "typed")

    @property
    def reasoning(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Reasoning))

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def results(self) -> list[ToolResult]:
        return [part for part in self.parts if isinstance(part, ToolResult)]


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


def note(tag: str, body: str, label: str = "") -> Text:
    """Something that Kenning tells the model. The label finds it again in the context."""
    return Text(f"<{tag}>\n{body.strip()}\n</{tag}>", "context", label or tag)


def estimate_tokens(text: str) -> int:
    """A slight overestimate for code and English, and about one token a CJK character."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return size * 2 // 7 + 1


def format_plan(steps: Sequence[PlanStep]) -> str:
    marks = {"pending": " ", "active": ">", "done": "x"}
    return "\n".join(f"[{marks[step.status]}] {step.text}" for step in steps)


def is_image(name: str) -> bool:
    return PurePath(name).suffix.lower() in IMAGE_SUFFIXES
