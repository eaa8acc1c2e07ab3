"""Gives a session the tools and prompts of its MCP servers."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kenning.agent.feature import Feature
from kenning.app.commands.base import SlashCommand
from kenning.config.mcp_servers import McpServer
from kenning.protocol.messages import Message, Text, note
from kenning.tools.base import Tool

if TYPE_CHECKING:
    from kenning.features.mcp.access import McpAccess
    from kenning.features.mcp.offer import Offer


class Mcp(Feature):
    """With no server set up, nothing more of the client is imported."""

    _offer: "Offer | None" = None

    @cached_property
    def access(self) -> "McpAccess":
        from kenning.features.mcp.access import McpAccess

        parent = self.session.parent
        return McpAccess(self.session, parent.shared(Mcp).access if parent else None)

    def add_servers(self, servers: Mapping[str, McpServer]) -> None:
        """For this session alone, from its next turn on. They win by name, and end with it."""
        if servers:
            self.access.add(servers)

    async def discover(self) -> None:
        """Starts the servers that have never said what they offer."""
        if self._is_in_use:
            await self.access.discover()

    async def tools(self) -> list[Tool]:
        self._offer = await self.access.offer() if self._is_in_use else None
        return self._offer.tools() if self._offer else []

    def unwrap(self, name: str, given: dict[str, Any]) -> tuple[Tool, dict[str, Any]] | None:
        """So that hooks see the tool behind `mcp_call`, and one from the index can be called by name."""
        return self._offer.unwrap(name, given) if self._offer else None

    def instructions(self) -> str:
        if not self._offer or not self.session.tools_enabled:
            return ""
        return "\n\n".join(filter(None, [self.access.instructions(), self._offer.index()]))

    def loadable(self) -> dict[str, Callable[[], str]]:
        return dict(self._offer.loadable()) if self._offer else {}

    def commands(self) -> list[SlashCommand]:
        return self.access.commands() if self._is_in_use else []

    async def notes_for(self, message: Message) -> list[Text]:
        """The index is in the system prompt, so a later change to it travels as a note."""
        conversation = self.session.conversation
        if not self._offer or not conversation.setup or not (index := self._offer.index()):
            return []
        current, sent = note("mcp-index", index), conversation.notes.get("mcp-index")
        is_known = sent == current if sent else index in conversation.setup.system
        return [] if is_known else [current]

    async def close(self) -> None:
        if "access" in self.__dict__:
            await self.access.close()

    @property
    def _is_in_use(self) -> bool:
        session = self.session
        if session.parent:
            return session.parent.shared(Mcp)._is_in_use
        return bool(
            session.project.settings.mcp_servers
            or session.agent.mcp_servers
            or session.agent.fields.allow_mcps
            or "access" in self.__dict__
        )
