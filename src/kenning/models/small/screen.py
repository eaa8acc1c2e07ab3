"""Sorts a reply's plain text into reasoning, answer and calls, while it streams and at its end."""

import re
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from kenning.models.dialects.base import Delta
from kenning.models.request import Request
from kenning.models.small import loose_json
from kenning.models.small.call_forms import OPENERS
from kenning.models.small.text_calls import FENCED, in_fence, recover_calls
from kenning.protocol.events import ReasoningDelta, TextDelta
from kenning.protocol.messages import Message, Part, Reasoning, Text, ToolCall

_THINK = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "[THINK]": "[/THINK]",
    "<seed:think>": "</seed:think>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|>",
}
_HELD = (*OPENERS, "</think>")
_HELD_MARK = re.compile("|".join(map(re.escape, _HELD)))
_MARK_START = re.compile(r"[<\[]")
# Some templates write the opening tag themselves.
_LONE_CLOSE = re.compile(r"(?m)^</think>|(?<!`)</think>[ \t]*$")
_ANSWER = re.compile(r'\s*\{\s*"answer"\s*:\s*"')
_WHOLE_CHARACTERS = re.compile(
    r'(?:[^"\\]|\\[^u]|\\u[dD][89abAB]\w\w\\u\w{4}|\\u(?![dD][89abAB])\w{4})*'
)
_LIKE_JSON = re.compile(r"\s*(?:(?:```(?:json|tool_\w+)?\s*)?[\[{]|```tool_code)")
_LIKE_A_CALL = re.compile(r"""["']?(?:name|tool|type|function)["']?\s*:|\[\w+\(|```tool_code""")
_OPENING_LENGTH = 48  # characters that tell whether JSON is a call


class Screen:
    """Passes deltas on, and holds back what may be a call. `finish` has the last word."""

    def __init__(self, request: Request, show: Callable[[Delta], None], *, constrained: bool):
        self._request, self._show, self._constrained = request, show, constrained
        self._pending = ""
        self._close = ""
        self._step: Callable[[], None] = self._opening

    def feed(self, delta: Delta) -> None:
        if isinstance(delta, ReasoningDelta):
            self._show(delta)
        else:
            self._pending += delta.text
            step = None
            while step != self._step:  # a step that hands over leaves the rest for the next
                (step := self._step)()

    def finish(self, reply: Message) -> Message:
        thought, text = _split_thought(reply.text)
        calls: list[ToolCall] = []
        if self._constrained:
            text = _answer_in(text)
        elif self._request.schema and (fenced := FENCED.fullmatch(text)):
            text = fenced[1].strip()
        if self._request.tools and not reply.calls:
            names = [tool.name for tool in self._request.tools]
            is_cut = reply.stop == "length"
            text, calls = recover_calls(text, names, self._request.messages, is_cut=is_cut)
        if text == reply.text:
            return reply
        parts: list[Part] = [part for part in reply.parts if isinstance(part, Reasoning)]
        parts += [Reasoning(thought)] if thought.strip() else []
        parts += [Text(text)] if text.strip() else []
        stop = "tool_calls" if calls and reply.stop == "end" else reply.stop
        return replace(reply, parts=[*parts, *reply.calls, *calls], stop=stop)

    def _go(self, step: Callable[[], None], rest: str) -> None:
        self._step, self._pending = step, rest

    def _opening(self) -> None:
        text = self._pending.lstrip()
        if tag := next((tag for tag in _THINK if text.startswith(tag)), None):
            self._close = _THINK[tag]
            self._go(self._thinking, text.removeprefix(tag))
        elif self._constrained and (answer := _ANSWER.match(text)):
            self._go(self._answering, text[answer.end() :])
        elif any(
            tag.startswith(text.rstrip())
            for tag in (*_THINK, "```json", "```tool_call", "```tool_code")
        ):
            return
        elif not (self._request.tools and _LIKE_JSON.match(text)):
            self._go(self._speaking, self._pending)
        elif _LIKE_A_CALL.search(text, 0, _OPENING_LENGTH):
            self._go(self._holding, "")
        elif len(text) > _OPENING_LENGTH:
            self._go(self._speaking, self._pending)

    def _thinking(self) -> None:
        thought, closed, rest = self._pending.partition(self._close)
        sure = len(thought) if closed else _before_partial(thought, (self._close,))
        if sure:
            self._show(ReasoningDelta(thought[:sure]))
        self._pending = thought[sure:]
        if closed:
            self._go(self._after_thinking, rest)

    def _after_thinking(self) -> None:
        if self._pending.strip():
            self._go(self._opening, self._pending.lstrip())

    def _speaking(self) -> None:
        mark = _HELD_MARK.search(self._pending)
        sure = mark.start() if mark else _before_partial(self._pending, _HELD)
        if sure:
            self._show(TextDelta(self._pending[:sure]))
        self._pending = self._pending[sure:]
        if mark:
            self._step = self._holding

    def _answering(self) -> None:
        whole = _WHOLE_CHARACTERS.match(self._pending)
        if whole and whole[0]:
            self._pending = self._pending[whole.end() :]
            with suppress(msgspec.DecodeError):
                self._show(TextDelta(msgspec.json.decode(f'"{whole[0]}"', type=str)))

    def _holding(self) -> None:
        self._pending = ""


def _before_partial(text: str, marks: tuple[str, ...]) -> int:
    """Where an ending begins that the next delta could make into one of `marks`."""
    openings = _MARK_START.finditer(text, max(0, len(text) - max(map(len, marks))))
    starts = (found.start() for found in openings)
    return next((s for s in starts if any(mark.startswith(text[s:]) for mark in marks)), len(text))


def _split_thought(text: str) -> tuple[str, str]:
    for tag, close in _THINK.items():
        thoughts = []
        while text.lstrip().startswith(tag):
            thought, _, text = text.lstrip().removeprefix(tag).partition(close)
            thoughts.append(thought)
        if thoughts:
            return "".join(thoughts), text.lstrip()
    lone = _LONE_CLOSE.search(text)
    before = text[: lone.start()] if lone else ""
    if lone and "<think>" not in before and not in_fence(before) and text[lone.end() :].strip():
        return before, text[lone.end() :].lstrip()
    return "", text


def _answer_in(text: str) -> str:
    """The constrained protocol's answer, or as much of it as the output limit left."""
    if not (opening := _ANSWER.match(text)):
        return text
    whole = _WHOLE_CHARACTERS.match(text, opening.end())
    for attempt in (text, f'{{"answer": "{whole[0] if whole else ""}"}}'):
        with suppress(ValueError):
            return str(loose_json.loads(attempt)["answer"])
    return text
