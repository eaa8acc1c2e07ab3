"""The commands that come from Markdown files."""

from functools import partial

from kenning.agent.feature import Feature, SlashCommand, prompt_command
from kenning.config.commands import CommandFile, embeds_shell, read_commands


class Templates(Feature):
    def commands(self) -> list[SlashCommand]:
        files = read_commands(self.context.settings.levels, self.context.agent)
        return [
            prompt_command(f.name, f.description, partial(self._expand, f), f.usage)
            for f in files.values()
        ]

    def _expand(self, file: CommandFile, arguments: str) -> str:
        if file.origin == "claude" and embeds_shell(file.body):
            self.context.notify_once(
                f"The !`commands` in /{file.name} are not run first. The model sees them as written."
            )
        return file.expand(self.context.prompt_variables, arguments)
