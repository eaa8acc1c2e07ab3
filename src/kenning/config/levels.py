"""The two places that configure Kenning: the user's home and the workspace."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from kenning.config import hypergolic
from kenning.config.claude_settings import ClaudeSettings, read_claude_settings
from kenning.config.files import convert, is_loadable, read_env, read_json
from kenning.config.schema import Config, Hooks, Permissions
from kenning.protocol.errors import UsageError
from kenning.protocol.mcp import McpServer

FOLDER = ".agents"
HARMLESS_VARIABLES = frozenset({"KEN_LANGUAGE"})


class Level(Struct, frozen=True):
    base: Path  # the home folder, or the workspace
    is_workspace: bool
    config: Config
    env_files: dict[Path, dict[str, str]]  # lowest first
    mcp_files: dict[Path, dict[str, McpServer]]  # lowest first; config.json is among them
    claude_folder: Path | None = None  # None if the user has turned that off
    claude_settings: dict[Path, ClaudeSettings] = {}
    outer: Mapping[str, str] | None = None  # what `read_level` was given

    @property
    def folder(self) -> Path:
        return self.base / FOLDER

    @property
    def origin(self) -> str:
        return "workspace" if self.is_workspace else "user"

    @property
    def config_path(self) -> Path:
        return self.folder / "config.json"

    @property
    def boundary(self) -> Path | None:
        """What a link among this level's files may not leave."""
        return self.base if self.is_workspace else None

    def path(self, written: str) -> Path:
        """A path from this level's settings: relative to the workspace, or to ~/.agents."""
        return (self.base if self.is_workspace else self.folder) / os.path.expanduser(written)

    def inside(self, *parts: str) -> Path:
        """A path to write to in its folder. A link may not lead it out of a workspace."""
        path = self.folder.joinpath(*parts)
        if self.boundary and not path.resolve().is_relative_to(self.boundary):
            raise UsageError(f"{path} leads outside the workspace. Remove the link.")
        return path

    def as_written(self) -> "Level":
        """Read again, with all that a lack of trust leaves out."""
        return read_level(self.base, [], is_workspace=self.is_workspace, outer=self.outer)

    def untrusted(self, *, hooks_were_agreed: bool = False) -> "Level":
        """Only what cannot run code, widen permissions or redirect requests."""
        given = self.config
        config = Config(
            name=given.name,
            # They may be what refuses a call, so a change to another setting does not end them.
            hooks=Hooks(before_tool=given.hooks.before_tool if hooks_were_agreed else []),
            permissions=Permissions(ask=given.permissions.ask, deny=given.permissions.deny),
        )
        env_files = {
            path: {name: value for name, value in values.items() if _is_harmless(name, value)}
            for path, values in self.env_files.items()
        }
        return replace(self, config=config, env_files=env_files, mcp_files={})


def _is_harmless(name: str, value: str) -> bool:
    return name in HARMLESS_VARIABLES or (name == "KEN_OFFLINE" and value.lower() in ("1", "true"))


def user_folder() -> Path:
    return Path.home() / FOLDER


def read_level(
    base: Path, warnings: list[str], *, is_workspace: bool, outer: Mapping[str, str] | None = None
) -> Level:
    """`outer` fills `${NAME}` in its .env. A workspace gets none: it could copy a key into a URL."""
    folder = base / FOLDER
    config_path, config = folder / "config.json", Config()
    if is_loadable(config_path):
        ignored = hypergolic.OWN_KEYS | FOREIGN_KEYS
        config = convert(read_json(config_path), Config, config_path, warnings, ignored)
        config = hypergolic.without_its_paths(config, config_path)
    # The workspace's own .env belongs to the user's application.
    prefixes = {base / ".env": "KEN_"} if is_workspace else {}
    prefixes[folder / ".env"] = ""
    env_files = {
        path: read_env(path, only, outer)
        for path, only in prefixes.items()
        if is_loadable(path) and os.access(path, os.R_OK)
    }
    mcp_files = {}
    try:
        if is_workspace:
            mcp_files[base / ".mcp.json"] = read_mcp_file(base / ".mcp.json", warnings)
    except UsageError as error:  # another program's file must not stop this one
        warnings.append(f"{error} Its servers are left out.")
    mcp_files[config_path] = config.mcp_servers
    mcp_files[folder / "mcp.json"] = read_mcp_file(folder / "mcp.json", warnings)
    moved = not is_workspace and (outer or {}).get("CLAUDE_CONFIG_DIR")
    claude = Path(moved or base / ".claude") if is_workspace or config.claude_code else None
    settings = {}
    for name in ("settings.json", *(["settings.local.json"] if is_workspace else [])):
        try:
            if claude and is_loadable(path := claude / name):
                settings[path] = read_claude_settings(path, None if is_workspace else claude)
        except UsageError as error:
            warnings.append(f"{error} Its rules and hooks are left out.")
    return Level(base, is_workspace, config, env_files, mcp_files, claude, settings, outer)


def search_folders(levels: list[Level], name: str) -> list[tuple[str, Path, Path | None]]:
    """Where `commands` or `skills` are, lowest first: (origin, folder, boundary for links)."""
    claude = [
        ("claude", level.claude_folder / name, level.boundary)
        for level in levels
        if level.claude_folder
    ]
    return [*claude, *((level.origin, level.folder / name, level.boundary) for level in levels)]


# Other assistants keep these beside the keys that we read.
FOREIGN_KEYS = frozenset({"hyperchat", "description", "autoApprove", "alwaysAllow"})


class _McpFile(Struct, rename="camel"):
    mcp_servers: dict[str, McpServer] = {}


def read_mcp_file(path: Path, warnings: list[str]) -> dict[str, McpServer]:
    if not is_loadable(path):
        return {}
    return convert(read_json(path), _McpFile, path, warnings, FOREIGN_KEYS).mcp_servers
