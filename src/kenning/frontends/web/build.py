"""Builds the page from ui/ when it is missing or stale.

The wheel's build hook runs this file too, so it imports only the standard library.
"""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

STATIC = Path(__file__).with_name("static")
SOURCE = Path(__file__).parents[4] / "ui"
OLDEST_NODE = (20, 19)
_NEEDS_NODE = f"Node.js {OLDEST_NODE[0]}.{OLDEST_NODE[1]} or newer, with npm"


class BuildError(Exception):
    pass


class NoNodeError(BuildError):
    pass


def ensure_page(search_path: str = "") -> None:
    """`search_path` is where Node may be found, if not on all of PATH."""
    if not (SOURCE / "package.json").is_file():  # installed from a wheel
        if not (STATIC / "index.html").is_file():
            raise BuildError(
                f"Kenning was installed without its workbench, because that needs {_NEEDS_NODE}. "
                "Install that, then install Kenning again, without the installer's cache."
            )
        return
    with (SOURCE / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        stamp, digest = STATIC / "source-digest", _digest(_sources())
        if not (stamp.is_file() and stamp.read_text() == digest):
            env = {**os.environ, "PATH": search_path} if search_path else os.environ
            ensure_packages(env)
            _npm(env, "Building the workbench", "run", "build")
            stamp.write_text(digest)


def ensure_packages(env: Mapping[str, str] = os.environ) -> None:
    if not _has_node(env):
        raise NoNodeError(
            f"Building the workbench needs {_NEEDS_NODE}, on PATH. Install it from nodejs.org or "
            "with your package manager. The rest of Kenning works without it."
        )
    stamp, digest = SOURCE / "node_modules/lock-digest", _digest([SOURCE / "package-lock.json"])
    if not (stamp.is_file() and stamp.read_text() == digest):
        _npm(env, "Installing the workbench's packages", "ci", "--include=dev", "--ignore-scripts")
        stamp.write_text(digest)


def _has_node(env: Mapping[str, str]) -> bool:
    if not all(shutil.which(name, path=env.get("PATH")) for name in ("node", "npm")):
        return False
    version = subprocess.run(["node", "--version"], env=env, capture_output=True, text=True).stdout
    return tuple(map(int, re.findall(r"\d+", version))) >= OLDEST_NODE


def _sources() -> list[Path]:
    paths = [*SOURCE.iterdir(), *(SOURCE / "src").rglob("*")]
    return sorted(path for path in paths if path.is_file() and path.name != "schema.d.ts")


def _digest(paths: list[Path]) -> str:
    digest = sha256()
    for path in paths:
        digest.update(os.fsencode(path.relative_to(SOURCE)) + path.read_bytes())
    return digest.hexdigest()


def _npm(env: Mapping[str, str], what: str, *arguments: str) -> None:
    print(f"{what}…", file=sys.stderr)
    done = subprocess.run(
        ["npm", *arguments],
        cwd=SOURCE,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        output = (done.stdout + done.stderr).strip()[-3000:]
        raise BuildError(f"`npm {' '.join(arguments)}` failed in {SOURCE}:\n{output}")


if __name__ == "__main__":
    try:
        ensure_packages()
        ensure_page()
    except BuildError as error:
        sys.exit(str(error))
