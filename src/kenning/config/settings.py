"""Every setting, merged in order, with where each came from."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from kenning.config.claude_settings import ClaudeSettings
from kenning.config.files import broken, line_of
from kenning.config.levels import Level
from kenning.config.login import login_secrets
from kenning.config.schema import Config, ModelEntry
from kenning.config.secrets import secret_values
from kenning.config.variables import header_lines, written_secrets
from kenning.protocol.effects import MODES, Mode
from kenning.protocol.errors import UsageError
from kenning.protocol.mcp import McpServer
from kenning.protocol.words import did_you_mean, nearest
from kenning.store.folders import data_path

T = TypeVar("T")

ENVIRONMENT = "environment"
DEFAULT_MAX_STEPS = 1000
VARIABLES = {
    "KEN_MODEL": "",
    "KEN_API_KEY": "",
    "KEN_BASE_URL": "",
    "KEN_CONTEXT_WINDOW": "",
    "KEN_MODE": "smart",
    "KEN_OFFLINE": "false",
    "KEN_LEARNING": "true",
    "KEN_LANGUAGE": "",
    "KEN_LOG_LEVEL": "warning",
    "KEN_HOST": "127.0.0.1",
    "KEN_PORT": "16100",
    "KEN_WEB_PASSWORD": "",
}
LOG_LEVELS = ("debug", "info", "warning", "error")
_SWITCH = {
    **dict.fromkeys(("1", "true", "yes", "on"), True),
    **dict.fromkeys(("0", "false", "no", "off"), False),
}


class Value(Struct, frozen=True):
    text: str
    source: str
    from_workspace: bool = False


class Layer(Struct, frozen=True):
    """One source of variables. A config.json gives its `model` and `mode` as one."""

    source: str
    from_workspace: bool
    values: Mapping[str, str]
    is_config: bool = False


class Settings:
    def __init__(
        self,
        levels: list[Level],
        environment: Mapping[str, str],
        more_secrets: Callable[[], set[str]] = set,
        sandbox_preference: Path | None = None,
    ) -> None:
        """`levels` is the user's, then the workspace's, already cut down if it is not trusted."""
        self.levels, self._more_secrets = levels, more_secrets
        self.config = _merge([level.config for level in levels], Config)
        prefers_auto = sandbox_preference and self.config.mode in (None, "smart")
        self.layers = [
            *(_config_layer(level) for level in levels),
            *(
                [Layer(str(sandbox_preference), False, {"KEN_MODE": "auto"}, True)]
                if prefers_auto
                else []
            ),
            Layer(ENVIRONMENT, False, dict(environment)),
            *(
                Layer(str(path), level.is_workspace, values)
                for level in levels
                for path, values in level.env_files.items()
            ),
        ]
        for layer in self.layers:
            _check_names(layer)
        self.offline = _SWITCH[self._one_of("KEN_OFFLINE", tuple(_SWITCH))]
        self.learning = _SWITCH[self._one_of("KEN_LEARNING", tuple(_SWITCH))]
        self.log_level = self._one_of("KEN_LOG_LEVEL", LOG_LEVELS)
        self.mode: Mode = self._mode()
        self.context_window = self._number("KEN_CONTEXT_WINDOW", 512, 100_000_000)
        self.port = self._number("KEN_PORT", 0, 65535) or 0

    def lookup(self, name: str) -> Value | None:
        for layer in reversed(self.layers):
            if text := layer.values.get(name, "").strip():
                return Value(text, layer.source, layer.from_workspace)
        return None

    def get(self, name: str) -> str:
        value = self.lookup(name)
        return value.text if value else VARIABLES.get(name, "")

    @property
    def db_path(self) -> Path:
        for level in reversed(self.levels):
            if level.config.db_path:
                return level.path(level.config.db_path).resolve()
        return data_path() / "kenning.db"

    @property
    def max_steps(self) -> int:
        return self.config.max_steps or DEFAULT_MAX_STEPS

    @property
    def mcp_servers(self) -> dict[str, McpServer]:
        files = [file for level in self.levels for file in level.mcp_files.items()]
        files.sort(key=lambda file: file[0].name != ".mcp.json")  # Claude Code's is below ours
        return {name: server for _, servers in files for name, server in servers.items()}

    @cached_property
    def claude(self) -> ClaudeSettings:
        """All of Claude Code's files as one."""
        files = [one for level in self.levels for one in level.claude_settings.values()]
        merged = _merge([ClaudeSettings(), *files], ClaudeSettings)
        return replace(merged, hooks=[]) if merged.disables_hooks else merged

    def model_entry(self, name: str) -> tuple[ModelEntry, Level] | None:
        for level in reversed(self.levels):
            if name in level.config.models:
                return level.config.models[name], level
        return None

    def secrets(self) -> set[str]:
        """Values that must reach no model, log, export or stored knowledge."""
        return self._secrets | self._more_secrets() | login_secrets()

    @cached_property
    def _secrets(self) -> set[str]:
        entries = [entry for level in self.levels for entry in level.config.models.values()]
        keys = {name for entry in entries for name in entry.key_variables}
        variables = [item for layer in self.layers for item in layer.values.items()]
        headers = [entry.headers for entry in entries]
        headers += [header_lines(text) for name, text in variables if name.endswith("_HEADERS")]
        variables += [("KEY", secret) for given in headers for secret in written_secrets(given)]
        return secret_values(("KEY" if name in keys else name, value) for name, value in variables)

    def _mode(self) -> Mode:
        mode = MODES[MODES.index(self._one_of("KEN_MODE", MODES))]
        value = self.lookup("KEN_MODE")
        if mode == "unrestricted" and value and value.from_workspace:
            raise UsageError(
                f"{value.source}: a workspace cannot choose the mode unrestricted. "
                "Remove it there, and pass --mode unrestricted where you want it."
            )
        return mode

    def _one_of(self, name: str, allowed: tuple[str, ...]) -> str:
        text = self.get(name).lower()
        if text not in allowed:
            raise self._invalid(name, f"one of {', '.join(allowed)}.{did_you_mean(text, allowed)}")
        return text

    def _number(self, name: str, low: int, high: int) -> int | None:
        text = self.get(name).replace("_", "")
        if not text:
            return None
        if not (re.fullmatch("[0-9]{1,12}", text) and low <= int(text) <= high):
            raise self._invalid(name, f"a whole number from {low} to {high}, in digits alone.")
        return int(text)

    def _invalid(self, name: str, wanted: str) -> UsageError:
        value = self.lookup(name)
        assert value
        cause = f"{name} is {value.text!r}, but must be {wanted}"
        if value.source == ENVIRONMENT:
            return UsageError(cause)
        return broken(Path(value.source), line_of(Path(value.source), name), cause)


def _check_names(layer: Layer) -> None:
    for name in layer.values if layer.source != ENVIRONMENT else ():
        is_unknown = name.upper().startswith("KEN_") and name not in VARIABLES
        if is_unknown and (meant := nearest(name, VARIABLES, cutoff=0.85)):
            path = Path(layer.source)
            raise broken(
                path, line_of(path, name), f"unknown variable {name}. Did you mean {meant}?"
            )


def _config_layer(level: Level) -> Layer:
    values = {"KEN_MODEL": level.config.model or "", "KEN_MODE": level.config.mode or ""}
    return Layer(str(level.config_path), level.is_workspace, values, is_config=True)


def _merge(configs: list[Any], shape: type[T]) -> T:
    """Lists add up, entries of a map win by name, and any other value replaces the one below."""
    merged: dict[str, Any] = {}
    defaults = shape()
    for name in configs[0].__struct_fields__:
        values = [getattr(config, name) for config in configs]
        match values[0]:
            case Struct():
                merged[name] = _merge(values, type(values[0]))
            case list():
                merged[name] = [item for value in values for item in value]
            case dict():
                merged[name] = {k: v for value in values for k, v in value.items()}
            case _:
                given = [value for value in values if value != getattr(defaults, name)]
                merged[name] = given[-1] if given else values[0]
    return shape(**merged)
