"""`ken app`."""

import asyncio
import sys
from asyncio.subprocess import PIPE
from importlib.util import find_spec

import click

from kenning.app.project import Project
from kenning.frontends.cli.common import with_project
from kenning.frontends.cli.serve import building, listen, open_browser, serve
from kenning.frontends.common.plain import warn
from kenning.frontends.web.build import ensure_page

_HOW_TO_GET_IT = (
    "The window needs the extra `desktop`. In Kenning's folder, run "
    "`uv tool install '.[desktop]'`, or for bin/ken `uv sync --inexact --extra desktop`."
)


@click.command("app")
@with_project
def command(project: Project) -> None:
    """Open the workbench in a native window."""
    server = listen(project, "127.0.0.1")
    with building():
        ensure_page()

    async def show() -> None:
        url = f"{server.address}/?token={server.access.new_ticket()}"
        if problem := await _show_window(url) if find_spec("webview") else _HOW_TO_GET_IT:
            warn(f"{problem}\nOpening the browser instead.")
            open_browser(server, server.address)
            await asyncio.Event().wait()

    serve(server, server.address, until=show)


async def _show_window(url: str) -> str:
    """Returns once it is closed, or with the reason why it failed."""
    window = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "kenning.frontends.web.native_window"),
        stdin=PIPE,
        stderr=PIPE,
        start_new_session=True,  # Ctrl+C is for the server, which then closes the window
    )
    assert window.stdin and window.stderr
    window.stdin.write(f"{url}\n".encode())
    try:
        said = (await window.stderr.read()).decode(errors="replace").strip()
        return f"The window failed:\n{said[-800:]}" if await window.wait() else ""
    finally:
        window.stdin.close()
