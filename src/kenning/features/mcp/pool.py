"""The MCP servers of a workspace, which all its sessions share: `project.shared(McpPool)`."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from kenning.config.agents import Agent
from kenning.config.levels import user_folder
from kenning.config.mcp_servers import McpServer
from kenning.config.secrets import is_secret_name
from kenning.features.mcp.launch import Launch, Program, resolve
from kenning.features.mcp.log import ServerLog
from kenning.features.mcp.server import McpStatus, Server
from kenning.models.endpoints import Resolver
from kenning.protocol.errors import UsageError
from kenning.protocol.words import did_you_mean
from kenning.store.folders import data_folder
from kenning.workspace.processes import command_environment

if TYPE_CHECKING:
    from kenning.app.project import Project

_CLAIM = "MCP server "


class McpPool:
    """Use it from one event loop. Only `check` and a server's own methods start anything."""

    def __init__(self, project: "Project") -> None:
        self._project = project
        self._servers: dict[tuple[str, str], Server] = {}  # by source and name
        self._replaced: list[Server] = []
        self._stopping: set[asyncio.Task[None]] = set()

    def servers(self, agent: Agent | None = None) -> dict[str, Server]:
        """As the settings now stand: the user's, under the workspace's, under the agent's."""
        files = self._files([agent] if agent else [])
        sources = {name: (path, config) for path in files for name, config in files[path].items()}
        self._drop_removed()
        return {name: self._server(name, str(path), c) for name, (path, c) in sources.items()}

    def find(self, name: str, agent: Agent | None = None) -> Server:
        return self.pick(name, self.servers(agent))

    def pick(self, name: str, servers: dict[str, Server]) -> Server:
        if name in servers:
            return servers[name]
        if any(status.name == name for status in self.untrusted()):
            raise UsageError(f"{name} is left out until you trust this workspace: ken trust")
        known = f"Servers: {', '.join(servers)}." if servers else "Add one with `ken mcp add`."
        raise UsageError(f"No MCP server named {name!r}.{did_you_mean(name, servers)} {known}")

    def statuses(self, agent: Agent | None = None) -> list[McpStatus]:
        return [*(server.status() for server in self.servers(agent).values()), *self.untrusted()]

    def untrusted(self) -> list[McpStatus]:
        error = "This workspace is not trusted. Review its settings with: ken trust"
        return [
            McpStatus(
                claim.setting.removeprefix(_CLAIM),
                str(self._project.root / claim.source),
                transport="",
                target="",
                state="untrusted",
                error=error,
            )
            for claim in self._project.left_out
            if claim.setting.startswith(_CLAIM)
        ]

    async def check(self, agent: Agent | None = None) -> list[McpStatus]:
        """Starts every server, which also renews its cached tools."""
        await asyncio.gather(*(server.start() for server in self.servers(agent).values()))
        return self.statuses(agent)

    def build(self, name: str, source: str, config: McpServer) -> Server:
        """A server outside the pool. The caller stops it."""
        launch = self._resolve(source, config)
        secrets = self._project.settings.secrets()
        if not isinstance(launch, str):
            named = launch.env if isinstance(launch, Program) else launch.headers
            words = (w for key, text in named.items() if is_secret_name(key) for w in text.split())
            secrets |= {word for word in words if len(word) >= 8}
        return Server(name, source, config, launch, self._environment, ServerLog(secrets))

    async def aclose(self) -> None:
        servers = [*self._servers.values(), *self._replaced]
        await asyncio.gather(*(server.stop() for server in servers), *self._stopping)

    def _files(self, agents: Iterable[Agent]) -> dict[Path, dict[str, McpServer]]:
        levels = self._project.settings.levels
        files = {path: found for level in levels for path, found in level.mcp_files.items()}
        return files | {a.folder / "mcp.json": a.mcp_servers for a in agents if a.folder}

    def _server(self, name: str, source: str, config: McpServer) -> Server:
        known = self._servers.get((source, name))
        if known and (known.config, known.launch) == (config, self._resolve(source, config)):
            return known
        if known:
            self._retire(known)
        server = self._servers[source, name] = self.build(name, source, config)
        return server

    def _drop_removed(self) -> None:
        files = self._files(self._project.agents.values())
        for source, name in list(self._servers):
            if name not in files.get(Path(source), {}):
                self._retire(self._servers.pop((source, name)))

    def _retire(self, server: Server) -> None:
        self._replaced.append(server)  # a turn that is running may yet start it again
        if server.state in ("starting", "running"):
            self._stopping.add(asyncio.create_task(server.stop()))

    def _resolve(self, source: str, config: McpServer) -> Launch | str:
        project = self._project
        # npx, uv and `python -m` run code from the current folder, which a stranger may have written.
        keeps_away = not project.trusted and Path(source).is_relative_to(user_folder())
        away = data_folder("mcp-work") if keeps_away else None
        try:
            return resolve(config, project.root, project.settings.get, away)
        except UsageError as error:
            return f"{error} ({source})"

    def _environment(self) -> dict[str, str]:
        return command_environment("mcp", Resolver(self._project.settings).key_names())
