from kenning.agent.features.base import Feature


class Memory(Feature):
    pass
