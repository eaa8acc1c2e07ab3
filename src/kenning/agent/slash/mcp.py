from kenning.agent.slash.base import SlashCommand

COMMANDS: list[SlashCommand] = []
