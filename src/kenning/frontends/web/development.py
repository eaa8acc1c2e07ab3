"""`ken serve --dev`: Vite serves the page and swaps changed modules; changed Python restarts."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from kenning.frontends.web.build import SOURCE, ensure_packages
from kenning.protocol.errors import UsageError

TOKEN_VARIABLE = "KEN_DEV_TOKEN"  # carries the login over a restart
_PACKAGE = Path(__file__).parents[2]


@contextmanager
def vite(api_address: str, port: int) -> Iterator[str]:
    """Yields the address of the page."""
    if not SOURCE.is_dir():
        raise UsageError("--dev needs a checkout of Kenning. Run bin/ken serve --dev there.")
    ensure_packages()
    with subprocess.Popen(
        ["node", "node_modules/vite/bin/vite.js", "--port", str(port), "--strictPort"],
        cwd=SOURCE,
        env={**os.environ, "KEN_API": api_address},
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
    ) as process:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


async def python_changed() -> None:
    def times() -> dict[Path, float]:
        return {path: path.stat().st_mtime for path in _PACKAGE.rglob("*.py") if path.exists()}

    before = await asyncio.to_thread(times)
    while await asyncio.to_thread(times) == before:
        await asyncio.sleep(0.5)


def restart(token: str, port: int) -> NoReturn:
    arguments = [*sys.orig_argv, "--no-open", "--port", str(port)]
    os.execve(sys.executable, arguments, {**os.environ, TOKEN_VARIABLE: token})
