"""The commands that come from Markdown files."""

from kenning.agent.feature import Feature
from kenning.app.commands.base import SlashCommand, prompt_command
from kenning.config.commands import read_commands


class Templates(Feature):
    def commands(self) -> list[SlashCommand]:
        files = read_commands(self.session.project.settings.levels, self.session.agent)
        return [
            prompt_command(f.name, f.description, f.expand, f.usage, f.origin)
            for f in files.values()
        ]
