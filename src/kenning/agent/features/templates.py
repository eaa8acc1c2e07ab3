"""The commands that come from Markdown files."""

from kenning.agent.features.base import Feature
from kenning.agent.slash.base import SlashCommand, prompt_command
from kenning.config.commands import read_commands


class Templates(Feature):
    def commands(self) -> list[SlashCommand]:
        files = read_commands(self.session.project.settings.levels, self.session.agent)
        return [
            prompt_command(f.name, f.description, f.expand, f.usage, f.origin)
            for f in files.values()
        ]
