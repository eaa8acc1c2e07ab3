"""`ken serve` and `ken app`: the workbench, in a browser or a window."""

import asyncio
import gc
import os
import signal
import sys
from asyncio.subprocess import PIPE
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

import click

from kenning.app.browser import open_in_browser
from kenning.app.process import search_path
from kenning.app.project import Project
from kenning.frontends.cli.common import with_project
from kenning.frontends.common.plain import warn
from kenning.frontends.web import development
from kenning.frontends.web.access import Access, is_loopback
from kenning.frontends.web.build import BuildError, ensure_page
from kenning.frontends.web.server import Server
from kenning.protocol.errors import KenError

_HOW_TO_GET_IT = (
    "The window needs the extra `desktop`. In Kenning's folder, run "
    "`uv tool install '.[desktop]'`, or for bin/ken `uv sync --inexact --extra desktop`."
)


@click.command("serve")
@click.option("--host", metavar="H", help="Listen here. Any but loopback needs a password.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="0 takes a free one.")
@click.option("--password", metavar="P", help="KEN_WEB_PASSWORD keeps it out of `ps`.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Answer to a proxy's name too.")
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@click.option("--dev", is_flag=True, help="Reload when Kenning's own source changes.")
@with_project
def serve(
    project: Project,
    host: str | None,
    port: int | None,
    password: str | None,
    allow_host: tuple[str, ...],
    no_open: bool,
    dev: bool,
) -> None:
    """Open the workbench in a browser."""
    server = listen(project, host, port, password, allow_host)
    with building(), ExitStack() as stack:
        address = server.address
        if dev:
            address = stack.enter_context(development.vite(address, server.port + 1))
        else:
            ensure_page(search_path())
        if not no_open:
            open_browser(server, address)
        has_changed = _serve_until(server, address, development.python_changed if dev else None)
    if has_changed:
        development.restart(server.access.token, server.port)


def listen(
    project: Project,
    host: str | None = None,
    port: int | None = None,
    password: str | None = None,
    names: Sequence[str] = (),
) -> Server:
    # Whoever holds the token answers approvals, as the user.
    project.caller.require_user("start the workbench")
    settings = project.settings
    host = (host or settings.get("KEN_HOST")).strip("[]")
    password = password or settings.get("KEN_WEB_PASSWORD")
    access = Access(host, password, names, os.environ.pop(development.TOKEN_VARIABLE, ""))
    is_default = port is None and not settings.lookup("KEN_PORT")
    server = Server(
        project, access, host, settings.port if port is None else port, or_next=is_default
    )
    if not is_loopback(host):
        warn("Other machines can reach this server over plain HTTP. Use SSH or a TLS proxy.")
    # `ken` starts by hardly collecting at all, which would keep each closed session in memory.
    gc.freeze()
    gc.set_threshold(2000, 10, 10)
    return server


def open_browser(server: Server, address: str) -> None:
    open_in_browser(f"{address}/?token={server.access.new_ticket()}")


def _serve_until(server: Server, address: str, until: Callable[[], Awaitable[None]] | None) -> bool:
    """Runs until a signal, or until `until` returns. True in that last case."""

    async def run() -> bool:
        loop = asyncio.get_running_loop()

        def stop() -> None:
            loop.remove_signal_handler(signal.SIGINT)  # so that a second Ctrl+C does not wait
            server.stop()

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, stop)
        print(f"{address}/?token={server.access.token}", flush=True)
        watching = asyncio.ensure_future(until() if until else asyncio.Event().wait())
        watching.add_done_callback(lambda _: server.stop())
        await server.run()
        if watching.done():
            watching.result()
        return watching.done()

    return asyncio.run(run())


@contextmanager
def building() -> Iterator[None]:
    try:
        yield
    except BuildError as error:
        raise KenError(str(error)) from error


@click.command("app")
@with_project
def app(project: Project) -> None:
    """Open the workbench in a native window."""
    server = listen(project, "127.0.0.1")
    with building():
        ensure_page(search_path())

    async def show() -> None:
        url = f"{server.address}/?token={server.access.new_ticket()}"
        if problem := await _show_window(url) if find_spec("webview") else _HOW_TO_GET_IT:
            warn(f"{problem}\nOpening the browser instead.")
            open_browser(server, server.address)
            await asyncio.Event().wait()

    _serve_until(server, server.address, until=show)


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
