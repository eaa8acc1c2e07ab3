"""Listens, serves, and closes every session on the way out."""

import asyncio
import errno
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from kenning.app.host.workbench import Workbench
from kenning.app.project import Project
from kenning.frontends.web.access import Access
from kenning.frontends.web.app import create_app
from kenning.frontends.web.guard import guarded
from kenning.protocol.errors import UsageError

SPARE_PORTS = 20


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # its handlers would end the process before the sessions are closed


class Server:
    """It listens from the moment it is made, so an early request waits and does not fail."""

    def __init__(
        self, project: Project, access: Access, host: str, port: int, *, or_next: bool
    ) -> None:
        self.access = access
        self._project = project
        self._socket = _listen(host, port, SPARE_PORTS if or_next else 0)
        self._stopping = asyncio.Event()
        self.port: int = self._socket.getsockname()[1]
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.address = f"http://{f'[{name}]' if ':' in name else name}:{self.port}"

    def stop(self) -> None:
        self._stopping.set()

    async def run(self) -> None:
        workbench = Workbench(self._project)
        config = uvicorn.Config(
            guarded(create_app(workbench=workbench, access=self.access), self.access),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # a URL may hold the token
            proxy_headers=False,  # or a guesser could claim a new address each time
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        server = _Uvicorn(config)
        serving = asyncio.create_task(server.serve([self._socket]))
        serving.add_done_callback(lambda _: self.stop())
        tidying = asyncio.create_task(workbench.keep_tidy())
        try:
            await self._stopping.wait()
            server.should_exit = True
            workbench.feed.close()
            await serving
        finally:
            tidying.cancel()
            await workbench.close()


def _listen(host: str, port: int, spare: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and spare:
            return _listen(host, port + 1, spare - 1)
        raise UsageError(
            f"Cannot listen on {host}:{port}: {error.strerror.partition(' (')[0] if error.strerror else error}. "
            "Choose another with --host or --port."
        ) from error
    # asyncio sets this only on sockets that name their protocol. Connections inherit it.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
