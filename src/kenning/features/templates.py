"""The commands that come from Markdown files."""

from kenning.agent.feature import Feature, SlashCommand, prompt_command
from kenning.config.commands import read_commands


class Templates(Feature):
    def commands(self) -> list[SlashCommand]:
        files = read_commands(self.context.settings.levels, self.context.agent)
        return [prompt_command(f.name, f.description, f.expand, f.usage) for f in files.values()]
