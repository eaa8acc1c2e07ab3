"""Makes a tool of a typed Python function."""

import asyncio
import inspect
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_type_hints, overload

import msgspec
from msgspec.structs import asdict, replace

from kenning.protocol.effects import Effect, Read, Run, UseTool, Write
from kenning.protocol.errors import UsageError
from kenning.protocol.words import shorten
from kenning.tools import base
from kenning.tools.base import Action, Arguments, Grant, Output, Tool, ToolContext

Function = Callable[..., Any]
Effects = Sequence[Effect] | Callable[..., Sequence[Effect]]

# A model writes a path as a string.
_PATH_TYPES: dict[Any, Any] = {Path: str, Path | None: str | None, list[Path]: list[str]}


@overload
def tool(
    function: Function, /, *, name: str | None = None, effects: Effects | None = None
) -> Tool: ...
@overload
def tool(
    *, name: str | None = None, effects: Effects | None = None
) -> Callable[[Function], Tool]: ...
def tool(
    function: Function | None = None, /, *, name: str | None = None, effects: Effects | None = None
) -> Tool | Callable[[Function], Tool]:
    """A tool for `Session.added_tools`, described by the function's docstring and type hints.

    A call asks first, unless the rule `tool(NAME)` allows it. With `effects`, a list or a function
    from the same arguments to one, the gate judges those instead.
    """
    if function is None:
        return partial(_make, name=name, effects=effects)
    return _make(function, name=name, effects=effects)


def _make(function: Function, *, name: str | None, effects: Effects | None) -> Tool:
    tool_name = name or function.__name__
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", tool_name):
        raise UsageError(f"{tool_name!r} cannot name a tool. Pass name= of letters, digits and _.")
    if not (description := inspect.getdoc(function)):
        raise UsageError(f"{tool_name} needs a docstring: it tells the model what the tool does.")
    shape, paths = _arguments_of(function, tool_name)

    def prepare(parsed: Arguments, context: ToolContext) -> Action:
        given = asdict(parsed)
        summary = shorten(", ".join(f"{key}={value!r}" for key, value in given.items()), 2000)
        given |= {key: _resolved(given[key], context) for key in paths}
        declared = effects(**given) if callable(effects) else effects

        async def run(_: Grant) -> Output:
            value = await asyncio.to_thread(function, **given)
            return Output(_as_text(await value if inspect.isawaitable(value) else value))

        use = UseTool(tool_name, declared=effects is not None)
        return Action(summary, [use, *map(_as_it_happens, declared or [])], run)

    try:
        return base.tool(tool_name, description, shape, essential=True)(prepare)
    except TypeError as error:
        raise UsageError(
            f"{tool_name} has a parameter that JSON cannot give. Use strings, numbers, Path, "
            f"lists, dicts, enums, dataclasses or TypedDicts. ({error})"
        ) from error


def _arguments_of(function: Function, name: str) -> tuple[type[Any], list[str]]:
    """A Struct of the parameters, and the names of those that are paths."""
    hints = get_type_hints(function, include_extras=True)
    fields: list[Any] = []
    paths = []
    for key, parameter in inspect.signature(function).parameters.items():
        is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if key not in hints or not is_named:
            raise UsageError(f"{name}: `{parameter}` must be a named parameter with a type hint.")
        hint = next((text for path, text in _PATH_TYPES.items() if hints[key] == path), None)
        paths += [key] if hint else []
        default = msgspec.field(default_factory=partial(getattr, parameter, "default"))
        is_required = parameter.default is parameter.empty
        fields.append((key, hint or hints[key], msgspec.NODEFAULT if is_required else default))
    return msgspec.defstruct(name, fields, bases=(Arguments,), kw_only=True), paths


def _resolved(value: Any, context: ToolContext) -> Any:
    if isinstance(value, list):
        return [context.resolve(str(item)) for item in value]
    return None if value is None else context.resolve(str(value))


def _as_it_happens(effect: Effect) -> Effect:
    """An effect as it is in the program's own process: its folder, and no sandbox."""
    if isinstance(effect, Read | Write):
        return replace(effect, path=Path(effect.path).resolve())
    return replace(effect, outside_sandbox=True) if isinstance(effect, Run) else effect


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return msgspec.json.encode(value, enc_hook=str).decode()
