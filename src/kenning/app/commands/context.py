"""Commands about what the model is sent."""

import msgspec

from kenning.agent.compaction.compactor import compact
from kenning.agent.feature import SlashCommand
from kenning.app.commands.base import CoreCommands
from kenning.app.status import ContextReport, context_report
from kenning.config.prompts import INSTRUCTION_FILES
from kenning.protocol.errors import UsageError

_INIT = """\
{verb} {name}, the instructions that every conversation in this project starts with. Look through \
the project first: its README, build files, CI settings, and some source and tests. Then write \
under 40 lines on what a capable newcomer could not guess: the commands to build, test (one test \
too) and lint; how the code is laid out; the conventions that it really follows; and any traps. \
State only what you saw, and leave out general advice."""


class ContextCommands(CoreCommands):
    def commands(self) -> list[SlashCommand]:
        return [
            SlashCommand(
                "compact", "Summarise the conversation to free the window", self._compact, "[FOCUS]"
            ),
            SlashCommand(
                "context",
                "Show what fills the window, or the prompt as sent",
                self._context,
                "[prompt]",
            ),
            SlashCommand("init", "Draft the project's prompt file", self._init, "[WISHES]"),
        ]

    async def _compact(self, focus: str) -> None:
        if not any(message.role == "assistant" for message in self.context.conversation.messages):
            raise UsageError("There is nothing to compact yet.")
        await self.context.prepare_model()
        await compact(self.context, self.features, focus, requested=True)

    async def _context(self, wanted: str) -> None:
        report = await context_report(self.context, self.features)
        if wanted:
            self.show(_as_sent(report))
            return
        rows = [
            [name, f"{tokens:,}", f"{tokens / report.window:.1%}"]
            for name, tokens in report.shares.items()
        ]
        text = f"Context: {report.in_words}. /context prompt shows them as sent."
        self.show(text, ["Part", "Tokens", "Of the window"], rows)

    async def _init(self, wishes: str) -> str:
        root = self.project.root
        ours = root / ".agents" / "PROMPT.md"
        files = [*(root / name for name in INSTRUCTION_FILES), ours]
        existing = next((file for file in files if file.is_file() and file.stat().st_size), None)
        name = existing.relative_to(root) if existing else "AGENTS.md"
        return f"{_INIT.format(verb='Improve' if existing else 'Create', name=name)}\n\n{wishes}".strip()


def _as_sent(report: ContextReport) -> str:
    tools = "\n".join(msgspec.json.encode(tool).decode() for tool in report.tools)
    sections = [f"--- system ---\n{report.system}", f"--- tools ---\n{tools}"]
    for message in report.messages:
        calls = [f"{call.name} {call.arguments}" for call in message.calls]
        lines = [message.text, *calls, *(result.full_text for result in message.results)]
        sections.append("\n".join([f"--- {message.role} ---", *filter(None, lines)]))
    return "\n\n".join(sections)
