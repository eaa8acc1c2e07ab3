"""`ken serve --dev`: Vite serves the page and swaps changed modules; changed Python restarts."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from kenning.frontends.web.build import SOURCE, BuildError, ensure_packages
from kenning.protocol.errors import UsageError

TOKEN_VARIABLE = "KEN_DEV_TOKEN"  # carries the login over a restart
_PACKAGE = Path(__file__).parents[2]


@contextmanager
def vite(api_address: str, port: int) -> Iterator[str]:
    """Yields the address of the page, once it is served."""
    if not SOURCE.is_dir():
        raise UsageError("--dev needs a checkout of Kenning. Run bin/ken serve --dev there.")
    if _is_listening(port):
        raise UsageError(f"Vite needs port {port}, which is in use. Choose another with --port.")
    ensure_packages()
    with subprocess.Popen(
        ["node", "node_modules/vite/bin/vite.js", "--port", str(port), "--strictPort"],
        cwd=SOURCE,
        env={**os.environ, "KEN_API": api_address},
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
    ) as process:
        try:
            while process.poll() is None and not _is_listening(port):
                time.sleep(0.1)
            if process.returncode is not None:
                raise BuildError("Vite did not start. Its own message is above.")
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def python_changed() -> None:
    def times() -> dict[Path, float]:
        return {path: path.stat().st_mtime for path in _PACKAGE.rglob("*.py") if path.exists()}

    before = await asyncio.to_thread(times)
    while await asyncio.to_thread(times) == before:
        await asyncio.sleep(0.5)


def restart(token: str, port: int) -> NoReturn:
    arguments = [*sys.orig_argv, "--no-open", "--port", str(port)]
    os.execve(sys.executable, arguments, {**os.environ, TOKEN_VARIABLE: token})
