"""Saves the conversation after each turn, for an agent that keeps chatlogs."""

from kenning.agent.feature import Feature
from kenning.features.chatlogs.service import Chatlogs


class ChatlogKeeping(Feature):
    async def end_turn(self) -> None:
        context = self.context
        if context.agent.fields.chatlogs and not context.is_delegate:
            Chatlogs(context.project).save(context.agent, context.id)
