"""What a sandboxed command may touch, and how it is started."""

import re
import subprocess
from pathlib import Path

from msgspec import Struct

from kenning.workspace.processes import Popen

_NO_NETWORK = "there is no network, and only servers started in the sandbox can be reached"
_READ_ONLY = (
    "only the workspace and $TMPDIR are writable, and not .git, Kenning's settings or paths "
    "under a rule"
)
_ADVICE = "If it must do that, run it again with outside_sandbox, which asks the user."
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


_SIGNS = {
    r"read-only file ?system|EROFS|resource busy|could not write index": _READ_ONLY,
    r"network is unreachable|could not resolve|name resolution|name or service not known"
    r"|connection refused|(failed to|couldn't|could not|cannot|unable to) connect|dns error"
    r"|ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|nodename nor servname": _NO_NETWORK,
    r"operation not permitted|EPERM": "privileged calls and some kinds of socket are not allowed",
    r"permission denied|EACCES": "secret files and paths under a rule cannot be read",
}


def explain_block(command: str, output: str, status: int | None) -> str:
    """Empty if nothing suggests that the sandbox was in the way."""
    causes = [cause for sign, cause in _SIGNS.items() if re.search(sign, output, re.IGNORECASE)]
    if not causes and re.search(r"\bgit stash(?! +(list|show))", command):
        causes = [_READ_ONLY]  # it fails without a word, and the rest of the line runs on
    if status and not causes and re.search(r"://|\b(curl|wget|ssh|nc|ping)\b", command):
        causes = [_NO_NETWORK]
    if status and not causes and re.search(r"/(tmp/|\.\w).*no such file", output, re.IGNORECASE):
        causes = ["/tmp is private, and credential folders are hidden"]
    if status and not causes and "/dev/null" in command and not output.strip():
        causes = ["there is no network, and only the workspace and $TMPDIR are writable"]
    return f"[This ran in the sandbox, where {'; '.join(causes)}. {_ADVICE}]" if causes else ""
