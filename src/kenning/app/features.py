"""Every feature, in the order that they are asked."""

from kenning.agent.feature import Feature
from kenning.features.chatlogs.feature import Chatlogs
from kenning.features.delegation import Delegation
from kenning.features.guide.feature import Guiding
from kenning.features.hooks import Hooks
from kenning.features.instructions import Instructions
from kenning.features.mcp.feature import Mcp
from kenning.features.memory.feature import Memory
from kenning.features.planning import Planning
from kenning.features.situation import Situation
from kenning.features.skills import Skills
from kenning.features.stalling import Stalling
from kenning.features.templates import Templates
from kenning.features.undo.feature import Undo
from kenning.features.verification import Verification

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
