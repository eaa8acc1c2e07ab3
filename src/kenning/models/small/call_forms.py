"""The forms in which chat templates write a call."""

import ast
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kenning.models.small import loose_json

Written = tuple[str, Any]  # a name, and arguments
Read = tuple[list[Written], int]  # and where they end

OPENERS = (
    "<tool_call>",
    "<tool_calls>",
    "<tools>",
    "<function_call>",
    "<function_calls>",
    "<function=",
    "<invoke name=",
    "<minimax:tool_call>",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "<|python_tag|>",
    "<|tool_call",
    "<｜tool▁call",
    "<｜DSML｜",
    "<seed:tool_call>",
    "<TOOLCALL>",
    "<|START_ACTION|>",
    "<|start|>assistant<|channel|>commentary to=",
    "<|channel|>commentary to=",
)
_BETWEEN = re.compile(
    r"(?:\s++|</?(?:minimax:|seed:|｜DSML｜)?(?:tool|function)_calls?>|</?(?:TOOLCALL|tools)>"
    r"|\[(?:END_)?TOOL_(?:CALLS|REQUEST)\]|<｜tool▁calls?▁\w+｜>|<\|tool_call>|<tool_call\|>"
    r"|<\|(?:python_tag|eo[mt]_id|im_end|/?tool_calls?\w*|(?:START|END)_ACTION|call)\|>|;)*+"
)
_BLOCK = re.compile(r"""<(function|(?:｜DSML｜)?invoke)(?:=| name=)["']?([\w.-]+)["']?>""")
_PARAMETER = re.compile(
    r"""\s*<parameter(?:=| name=)["']?([\w.-]+)["']?>(?:\r?\n)?(.*?)(?:\r?\n)?</parameter>"""
    r"(?=\s*(?:<parameter|</function>|</invoke>))",
    re.DOTALL,
)
_DSML_PARAMETER = re.compile(
    r'\s*<｜DSML｜parameter name="([\w.-]+)"(?: string="\w+")?>(.*?)</｜DSML｜parameter>', re.DOTALL
)
_GEMMA_PIECE = re.compile(r'<\|"\|>(.*?)<\|"\|>', re.DOTALL)
_HARMONY = re.compile(
    r"(?:<\|start\|>assistant)?<\|channel\|>commentary to=([\w.-]+)"
    r"\s*(?:<\|constrain\|>)?\w*\s*<\|message\|>"
)
_GLM_ARGUMENT = re.compile(r"\s*<arg_key>(.*?)</arg_key>\s*<arg_value>(.*?)</arg_value>", re.DOTALL)
_NAME_THEN_JSON = re.compile(
    r"(?:function<｜tool▁sep｜>)?([\w.:-]+)\s*"
    r"(?:(?:\[CALL_ID\]\w+)?\[ARGS\]|<｜tool▁sep｜>|<\|tool_call_argument_begin\|>|(```json))?\s*(?=\{)"
)
_NAME_KEYS = ("name", "tool", "tool_name", "function")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")


def read_calls(text: str) -> list[Written]:
    """The calls that make up all of `text`. Empty if it holds anything else, or ends too soon."""
    calls: list[Written] = []
    position = _skip(text, 0)
    while position < len(text):
        for form in _FORMS:
            with suppress(ValueError):
                found, end = form(text, position)
                break
        else:
            return []
        calls += found
        position = _skip(text, end)
    return calls


def _skip(text: str, position: int) -> int:
    return _expect(_BETWEEN, text, position).end()


def _expect(pattern: re.Pattern[str] | str, text: str, position: int) -> re.Match[str]:
    if match := re.compile(pattern).match(text, position):
        return match
    raise ValueError(pattern)


def _json(text: str, position: int) -> Read:
    """Hermes, Qwen 2.5, Llama 3, Granite, Nemotron, Command and early Mistral."""
    value, end = loose_json.read_value(text, position)
    return [_from_object(item) for item in (value if isinstance(value, list) else [value])], end


def _from_object(item: Any) -> Written:
    if isinstance(item, dict) and isinstance(item.get("function"), dict):
        item = item["function"]
    if not isinstance(item, dict):
        raise ValueError(item)
    rest = {key: value for key, value in item.items() if key not in ("type", "id", "tool_call_id")}
    name = next((rest.pop(key) for key in _NAME_KEYS if key in rest), None)
    # Any other key, such as a description, shows that this is data.
    if not isinstance(name, str) or len(rest) != 1 or next(iter(rest)) not in _ARGUMENT_KEYS:
        raise ValueError(item)
    return name, rest.popitem()[1]


def _block(text: str, position: int) -> Read:
    """Qwen 3, MiniMax, Seed, Llama 3.1 and DeepSeek 4."""
    opening = _expect(_BLOCK, text, position)
    parameter = _DSML_PARAMETER if "DSML" in opening[1] else _PARAMETER
    arguments, position = _pairs(parameter, text, opening.end())
    if not arguments:
        with suppress(ValueError):
            arguments, position = loose_json.read_value(text, position)
    return [(opening[2], arguments)], _expect(rf"\s*</{opening[1]}>", text, position).end()


def _glm(text: str, position: int) -> Read:
    name = _expect(r"[\w.-]+", text, position)
    arguments, position = _pairs(_GLM_ARGUMENT, text, name.end())
    return [(name[0], arguments)], _expect(r"\s*</tool_call>", text, position).end()


def _gemma(text: str, position: int) -> Read:
    """Reads Gemma's calls, whose keys are bare and whose strings lie between two marks."""
    call = _expect(r"(?s)call:([\w.-]+)(\{.*?\})<tool_call\|>", text, position)
    pieces = _GEMMA_PIECE.split(call[2])
    pieces[1::2] = map(json.dumps, pieces[1::2])
    pieces[::2] = (re.sub(r"([{,]\s*)([\w.-]+)\s*:", r'\1"\2":', bare) for bare in pieces[::2])
    return [(call[1], loose_json.loads("".join(pieces)))], call.end()


def _harmony(text: str, position: int) -> Read:
    """gpt-oss."""
    name = _expect(_HARMONY, text, position)
    arguments, end = loose_json.read_value(text, name.end())
    return [(name[1], arguments)], end


def _pairs(pattern: re.Pattern[str], text: str, position: int) -> tuple[Any, int]:
    pairs = {}
    while match := pattern.match(text, position):
        pairs[match[1]], position = match[2], match.end()
    return pairs, position


def _name_then_json(text: str, position: int) -> Read:
    """Mistral, DeepSeek and Kimi."""
    name = _expect(_NAME_THEN_JSON, text, position)
    arguments, end = loose_json.read_value(text, name.end())
    return [(name[1], arguments)], _expect(r"\s*```", text, end).end() if name[2] else end


def _python(text: str, position: int) -> Read:
    """Llama 3.2 and LFM: [name(key=value)]."""
    source = _expect(r"(?s)\[\w+\(.*\)\]", text, position)
    calls: list[Written] = []
    try:
        tree = ast.parse(source[0], mode="eval").body
        for node in tree.elts if isinstance(tree, ast.List) else [tree]:
            if not isinstance(node, ast.Call) or node.args:
                raise ValueError(node)
            arguments = {word.arg: ast.literal_eval(word.value) for word in node.keywords}
            json.dumps(arguments, ensure_ascii=False).encode()
            calls.append((ast.unparse(node.func), arguments))
    except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise ValueError(source[0]) from error
    return calls, source.end()


_FORMS: tuple[Callable[[str, int], Read], ...] = (
    _json,
    _block,
    _glm,
    _gemma,
    _harmony,
    _name_then_json,
    _python,
)
