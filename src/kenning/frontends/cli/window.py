"""`ken app`."""

import asyncio
import os
import signal
import sys
import threading

import click

from kenning.agent.project import Project
from kenning.frontends.cli.common import warn, with_project
from kenning.frontends.cli.serve import building, listen, serve
from kenning.frontends.web.build import ensure_page
from kenning.frontends.web.server import Server
from kenning.store.folders import data_folder


@click.command("app")
@with_project
def command(project: Project) -> None:
    """Open the workbench in a native window."""
    server = listen(project, "127.0.0.1")
    with building():
        ensure_page()
    if problem := _why_no_window():
        warn(f"{problem} Opening the browser instead.")
        serve(server, server.address, open_browser=True)
    else:
        _show_window(server)


def _why_no_window() -> str:
    try:
        from webview.errors import WebViewException
        from webview.guilib import initialize
    except ImportError:
        return (
            "The window needs the extra `desktop`. In Kenning's folder, run "
            "`uv tool install '.[desktop]'`, or for bin/ken `uv sync --inexact --extra desktop`."
        )
    if sys.platform == "linux" and not os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
        return "There is no display for a window."
    try:
        initialize()
    except WebViewException as error:
        return f"The window cannot open: {error}"
    return ""


def _show_window(server: Server) -> None:
    """The window must have the main thread, so the server gets another."""
    import webview

    loop = asyncio.new_event_loop()
    serving = threading.Thread(target=loop.run_until_complete, args=(server.run(),))
    serving.start()
    try:
        webview.settings["ALLOW_DOWNLOADS"] = True
        window = webview.create_window(
            "Kenning",
            f"{server.address}/?token={server.access.new_ticket()}",
            width=1440,
            height=900,
            min_size=(420, 480),
            text_select=True,
            zoomable=True,
        )
        signal.signal(signal.SIGTERM, lambda *_: window.destroy())
        webview.start(private_mode=False, storage_path=str(data_folder("window")))
    finally:
        loop.call_soon_threadsafe(server.stop)
        serving.join()
