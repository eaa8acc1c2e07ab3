from kenning.agent.features.base import Feature


class Undo(Feature):
    pass
