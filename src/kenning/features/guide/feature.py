"""Does the gathering, the calls and the verifying for a model that will not do them itself."""

from kenning.agent.feature import Feature
from kenning.protocol.messages import Message

_NEEDED = {"list_files", "read_files"}


class Guiding(Feature):
    async def lead(self) -> Message | None:
        if not self._applies():
            return None
        from kenning.features.guide.work import handle_request

        return await handle_request(self.context)

    def _applies(self) -> bool:
        """Not where a program or an agent has chosen tools that only the model can call."""
        context = self.context
        setting = context.settings.config.guide
        named = context.agent.fields.tools or []
        has_own_tools = context.added_tools or any(name.startswith("mcp_") for name in named)
        is_wanted = context.model.needs_guiding if setting is None else setting
        return is_wanted and context.tools.keys() >= _NEEDED and not has_own_tools
