import subprocess
from pathlib import Path

from msgspec import Struct

from kenning.workspace.processes import Popen

# Tools that keep their cache under the home folder whatever XDG_CACHE_HOME says.
_CACHE_VARIABLES = {
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "GOCACHE": "go-build",
    "CCACHE_DIR": "ccache",
    "UV_CACHE_DIR": "uv",
    "PIP_CACHE_DIR": "pip",
}


class Policy(Struct, frozen=True):
    """What a command may touch. Paths are resolved, and the deeper of two decides."""

    root: Path
    cache: Path  # writable, and kept from one session to the next
    writable: list[Path]
    read_only: list[Path]
    hidden: list[Path]
    visible: list[Path]  # readable, though inside a hidden folder or the machine's /tmp
    reserved: dict[Path, bool]  # what may not be created, and whether it would be a folder
    pinned: list[Path]  # folders that may not be renamed, which would take a path out of its rule
    substitutes: dict[Path, Path]  # files, each with the one to show in its place; only on Linux

    def variables(self, temporary: Path) -> dict[str, str]:
        caches = {name: str(self.cache / folder) for name, folder in _CACHE_VARIABLES.items()}
        return {**caches, "XDG_CACHE_HOME": str(self.cache), "TMPDIR": str(temporary)}


class SandboxedCommand(Struct, frozen=True):
    argv: list[str]
    variables: dict[str, str] = {}
    popen: Popen = subprocess.Popen
