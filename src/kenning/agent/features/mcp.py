from kenning.agent.features.base import Feature


class Mcp(Feature):
    pass
