"""Tells a call that was printed as text from text that only shows one."""

import json
import re
from collections.abc import Collection, Iterator, Sequence

from kenning.models.small.call_forms import OPENERS, read_calls
from kenning.models.small.repair import tool_named
from kenning.protocol.messages import Message, ToolCall

OPENER = re.compile("|".join(map(re.escape, OPENERS)))
MAX_OPENERS = 20  # tried in one reply
FENCED = re.compile(r"\s*```(?:json|tool_call|tool_code)?\s*([\[{].*)```\s*", re.DOTALL)
_TOOL_CODE = re.compile(r"\s*```tool_code\s+(\w+\(.*\))\s*```\s*", re.DOTALL)  # Gemma 3
_FENCE = re.compile(r"^ {0,3}(?:```|~~~)", re.MULTILINE)
# In the sentence before a block, these say that it is only shown.
_SHOWS = re.compile(
    r"(?i)\b(?:(?:for|an|this) example(?! \w*(?:file|folder|test))|looks? like (?:this|so)|like this"
    r"|(?:not|never|n't) (?:\w+ )?(?:run|call|execut)|demonstrat|illustrat)|例如|示例|比如"
)
# These do so only if that sentence introduces the block, and is no statement of intent.
_MAY_SHOW = re.compile(
    r"(?i)\b(?:examples?|e\.g|for instance|such as|looks? like|syntax|format|would|could|might|never"
    r"|says|said|quot\w+|tells?|asks?|contains?|reads|shows?|prints?|includes?|writes|written)\b|格式"
)
_INTENT = re.compile(r"(?i)\b(?:let me|let's|i'll|i will|i need to|i'm going to)\b(?! show| quote)")
_FIRST_NAME = re.compile(
    r"""(?:["']name["']\s*:\s*["']|<function=|invoke name=["']|<\|tool_call>call:)([\w.-]+)"""
)


def recover_calls(
    text: str, tools: Collection[str], history: Sequence[Message], *, is_cut: bool = False
) -> tuple[str, list[ToolCall]]:
    """The text that is left, and the calls. They must end the reply, as a template's do."""
    for start, written in _candidates(text):
        calls = read_calls(written)
        if calls and all(tool_named(name, tools) for name, _ in calls):
            if _is_copied(written, history):
                break
            return text[:start], [ToolCall("", name, _as_text(given)) for name, given in calls]
        if is_cut and (name := _FIRST_NAME.search(written)) and tool_named(name[1], tools):
            return text[:start], [ToolCall("", name[1], "", cut_off=True)]
    return text, []


def in_fence(before: str) -> bool:
    return len(_FENCE.findall(before)) % 2 == 1


def _candidates(text: str) -> Iterator[tuple[int, str]]:
    if fenced := FENCED.fullmatch(text):
        yield 0, fenced[1]
    elif code := _TOOL_CODE.fullmatch(text):
        yield 0, f"[{code[1]}]"
    elif text.lstrip().startswith(("{", "[")):
        yield 0, text
    for _, opener in zip(range(MAX_OPENERS), OPENER.finditer(text), strict=False):
        before = text[: opener.start()]
        line = before.rpartition("\n")[2]
        if in_fence(before) or line.count("`") % 2 or line.startswith((">", "    ")):
            continue
        # The first one outside a quotation decides, or the inside of a block could pass for a call.
        if _leads_to_a_call(before, line):
            yield opener.start(), text[opener.start() :]
        return


def _leads_to_a_call(before: str, line: str) -> bool:
    if line.strip() and not line.rstrip().endswith((".", "!", ":", "。", "：", "！")):
        return False
    sentence = re.split(r"(?<!e\.g)[.!?。](?:\s+|$)|\n", before.rstrip().rstrip(".")[-400:])[-1]
    introduces = not before.rstrip().endswith((".", "!", "。", "！")) and not _INTENT.search(
        sentence
    )
    return not (_SHOWS.search(sentence) or (introduces and _MAY_SHOW.search(sentence)))


def _is_copied(written: str, history: Sequence[Message]) -> bool:
    """Whether a file, a page or a command's output said it first."""
    inner = _bare(re.sub(r"</?tool_call>", "", written))
    return any(
        inner in _bare(source)
        for message in history
        if message.role != "assistant"
        for source in (message.text, *(result.text for result in message.results))
        if len(source) >= len(inner)
    )


def _bare(text: str) -> str:
    # Without white space, or the line numbers that a read adds.
    return "".join(re.sub(r"(?m)^ *+\d++[\t:|→]", "", text).split())


def _as_text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
