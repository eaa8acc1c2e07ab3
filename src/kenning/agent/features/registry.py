"""Every feature, in the order that they are asked."""

from kenning.agent.features.base import Feature
from kenning.agent.features.chatlogs import Chatlogs
from kenning.agent.features.delegation import Delegation
from kenning.agent.features.guiding import Guiding
from kenning.agent.features.hooks import Hooks
from kenning.agent.features.instructions import Instructions
from kenning.agent.features.mcp import Mcp
from kenning.agent.features.memory import Memory
from kenning.agent.features.planning import Planning
from kenning.agent.features.situation import Situation
from kenning.agent.features.skills import Skills
from kenning.agent.features.stalling import Stalling
from kenning.agent.features.templates import Templates
from kenning.agent.features.undo import Undo
from kenning.agent.features.verification import Verification

FEATURES: tuple[type[Feature], ...] = (
    Instructions,
    Situation,
    Hooks,  # before Undo, so that a checkpoint includes what a formatter did
    Undo,
    Memory,
    Templates,
    Mcp,
    Skills,  # after Mcp, whose schemas decide whether there is anything to load
    Delegation,
    Guiding,
    Stalling,
    Verification,
    Planning,
    Chatlogs,
)
