"""HyperChat's variables: those for a model become an entry of `models`, and others are renamed."""

import os
from pathlib import Path
from typing import NamedTuple

from kenning.config.files import is_file_within, read_env
from kenning.importers.destination import Destination
from kenning.importers.hyperchat.models import Model, add_model, key_variable
from kenning.importers.move import Move

_PREFIX = "HYPERCHAT_"
_KEY, _URL, _PROVIDER, _MODEL = (
    _PREFIX + name for name in ("API_KEY", "API_URL", "AI_PROVIDER", "AI_MODEL")
)
_RENAMED = {
    "HTTP_PORT": "KEN_PORT",
    "PORT": "KEN_PORT",
    "WEB_PASSWORD": "KEN_WEB_PASSWORD",
    "LANGUAGE": "KEN_LANGUAGE",
    "LOG_LEVEL": "KEN_LOG_LEVEL",
}
_LOG_LEVELS = {"trace": "debug", "warn": "warning", "fatal": "error"}
_LOG_LEVELS |= {level: level for level in ("debug", "info", "error")}
_DEFAULT_PASSWORD = "123456"


class Value(NamedTuple):
    text: str
    owner: Destination  # where it is kept, if it is a key
    name: str  # of the model that it was set for


Values = dict[str, Value]


def read_level(move: Move, into: Destination, outer: Path, folder: Path, data: Path) -> Values:
    """Returns the variables in force there, which an agent's own build on."""
    inherited = _own(dict(os.environ)) | _files(data, data / ".hyperchat", None)
    values = {name: Value(text, move.user, "hyperchat") for name, text in inherited.items()}
    own = _files(outer, folder, outer.resolve() if into is not move.user else None)
    name = "hyperchat" if into is move.user else "hyperchat-project"
    if into is move.user:
        own = _own(dict(os.environ)) | own
    values |= {key: Value(text, into, name) for key, text in own.items()}
    if model := add_variable_model(move, into, name, values, own):
        move.default_model(into, model)
    for key, text in own.items():
        if key not in (_KEY, _URL, _PROVIDER, _MODEL):
            _rename(into, key, text)
    return values


def read_agent(move: Move, into: Destination, folder: Path, values: Values) -> str:
    """The name of the model that an agent's own .env chooses, if it does."""
    own, name = _files(folder, folder, folder.resolve()), f"hyperchat-{folder.name}"
    if others := sorted(own.keys() - {_KEY, _URL, _PROVIDER, _MODEL}):
        into.plan.leave(f"{', '.join(others)} of {folder.name}", "an agent has no variables.")
    values = values | {key: Value(text, into, name) for key, text in own.items()}
    return add_variable_model(move, into, name, values, own)


def add_variable_model(
    move: Move, into: Destination, name: str, values: Values, own: dict[str, str]
) -> str:
    if not own.keys() & {_KEY, _URL, _PROVIDER, _MODEL}:
        return ""
    text = {key: value.text for key, value in values.items()}
    is_only_a_choice = (
        not text.keys() & {_KEY, _URL} or own.keys() & {_KEY, _URL, _PROVIDER} == set()
    )
    if is_only_a_choice and text.get(_MODEL) in into.models | move.user.models:
        return text[_MODEL]
    key, key_env = values.get(_KEY), ""
    if key:
        key_env = key_variable(key.name)
        if not key.owner.variables(f"model {name}", {key_env: key.text}):
            return ""
    if _MODEL not in text:
        into.plan.note(f"HyperChat_AI_Model is not set, so there is no entry for {name}.")
        return ""
    provider = text.get(_PROVIDER, "unknown")
    model = Model(model=text[_MODEL], provider=provider, base_url=text.get(_URL, ""))
    return name if add_model(into, name, model, key_env) else ""


def _files(outer: Path, folder: Path, boundary: Path | None) -> dict[str, str]:
    """The outer .env may be an application's, so only HyperChat's own names are read from it."""
    values: dict[str, str] = {}
    if outer != folder and is_file_within(outer / ".env", boundary):
        for prefix in ("HyperChat_", _PREFIX):
            values |= _own(read_env(outer / ".env", prefix))
    if is_file_within(folder / ".env", boundary):
        found = read_env(folder / ".env")
        values |= {n: v for n, v in found.items() if not n.upper().startswith(_PREFIX)} | _own(
            found
        )
    return values


def _own(values: dict[str, str]) -> dict[str, str]:
    return {n.upper(): v for n, v in values.items() if v and n.upper().startswith(_PREFIX)}


def _rename(into: Destination, name: str, text: str) -> None:
    ours, what = _RENAMED.get(name.removeprefix(_PREFIX)), f"variable {name}"
    if ours == "KEN_LOG_LEVEL":
        text = _LOG_LEVELS.get(text.lower(), "")
    if not text or (
        ours == "KEN_PORT" and not (text.isascii() and text.isdigit() and 0 < int(text[:6]) < 65536)
    ):
        into.plan.leave(what, "its value is not valid.")
    elif ours == "KEN_WEB_PASSWORD" and text == _DEFAULT_PASSWORD:
        into.plan.leave(what, "everybody knows HyperChat's default password.")
    elif ours:
        into.variables(what, {ours: text})
    elif name.startswith((_PREFIX, "KEN_", "NODE_")) or not (
        name.isidentifier() and name.isascii()
    ):
        into.plan.leave(what, "Kenning has no counterpart.")
    else:
        into.variables(what, {name: text})
