"""Gives a session the tools and prompts of its MCP servers."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kenning.agent.context import Context
from kenning.agent.feature import Feature, SlashCommand
from kenning.protocol.messages import Message, Text
from kenning.tools.base import Tool

if TYPE_CHECKING:
    from kenning.features.mcp.access import McpAccess
    from kenning.features.mcp.offer import Offer
    from kenning.features.mcp.service import McpService


class Mcp(Feature):
    """With no server set up, nothing more of the client is imported."""

    tool_names = ("mcp_call", "mcp__*")
    limits_own_tools = True  # an agent may name one that only `mcp_call` reaches

    def __init__(
        self, context: Context, service: "Callable[[], McpService]", parent: "Mcp | None" = None
    ) -> None:
        super().__init__(context)
        self._service, self._parent = service, parent
        self._offer: Offer | None = None

    def for_delegate(self, context: Context) -> "Mcp":
        return Mcp(context, self._service, self)

    @cached_property
    def access(self) -> "McpAccess":
        from kenning.features.mcp.access import McpAccess

        return McpAccess(
            self.context, self._service(), self._parent.access if self._parent else None
        )

    async def tools(self) -> list[Tool]:
        self._offer = await self.access.offer() if self._is_in_use else None
        return self._offer.tools() if self._offer else []

    def find_tool(self, name: str, arguments: dict[str, Any]) -> tuple[Tool, dict[str, Any]] | None:
        """Hooks and the gate see the tool behind `mcp_call`, and one from the index works by name."""
        return self._offer.unwrap(name, arguments) if self._offer else None

    def instructions(self) -> str:
        if not self._offer or not self.context.choices.tools_enabled:
            return ""
        return "\n\n".join(filter(None, [self.access.instructions(), self._offer.index()]))

    def loadable(self) -> dict[str, Callable[[], str]]:
        return dict(self._offer.loadable()) if self._offer else {}

    def commands(self) -> list[SlashCommand]:
        from kenning.features.mcp.commands import mcp_command

        prompts = self.access.commands() if self._is_in_use else []
        return [mcp_command(self.context, lambda: self.access), *prompts]

    async def find_command(self, name: str) -> None:
        if ":" in name and self._is_in_use:  # a server's prompts are unknown until it has started
            await self.access.discover()

    async def notes_for(self, message: Message) -> list[Text]:
        return self.changed_section("mcp-index", self._offer.index()) if self._offer else []

    async def close(self) -> None:
        if "access" in self.__dict__:
            await self.access.close()

    @property
    def _is_in_use(self) -> bool:
        if self._parent:
            return self._parent._is_in_use
        context = self.context
        return bool(
            context.settings.mcp_servers
            or context.agent.mcp_servers
            or context.agent.fields.allow_mcps
            or context.choices.options.mcp_servers
            or "access" in self.__dict__  # its last server may just have been removed
        )
