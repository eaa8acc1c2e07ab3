"""Every feature, in the order that they are asked."""

from kenning.agent.features.base import Feature
from kenning.agent.features.instructions import Instructions
from kenning.agent.features.mcp import Mcp
from kenning.agent.features.memory import Memory
from kenning.agent.features.situation import Situation
from kenning.agent.features.undo import Undo

FEATURES: tuple[type[Feature], ...] = (Instructions, Situation, Undo, Memory, Mcp)
