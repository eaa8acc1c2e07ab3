"""Sends the prompt files that the system prompt lacks: edited ones, and those of subfolders."""

import os
import re
from pathlib import Path

from kenning.agent.feature import Call, Feature
from kenning.agent.prompt import fingerprint, instruction_block, prompt_files
from kenning.config.prompts import instructions_in, read_instructions
from kenning.protocol.effects import Read, Run, Write
from kenning.protocol.errors import UsageError
from kenning.protocol.events import Notice
from kenning.protocol.messages import Message, Text, ToolResult, estimate_tokens
from kenning.tools.output import capped
from kenning.workspace.paths import shown

_MAX_WORDS = 40
_LABEL = "instructions:"


class Instructions(Feature):
    async def notes_for(self, message: Message) -> list[Text]:
        attached = [
            part.label
            for part in message.parts
            if isinstance(part, Text) and part.source == "attached"
        ]
        root = self.context.root
        return self._unsent(
            [*self._edited(), *self._nested([root / name for name in attached if name])]
        )

    async def after_call(self, call: Call, result: ToolResult) -> list[Text]:
        paths = [effect.path for effect in call.action.effects if isinstance(effect, Read | Write)]
        for effect in call.action.effects:
            if isinstance(effect, Run):  # any word of it that is a path in the workspace
                words = set(re.findall(r"[\w./-]{1,200}", effect.command)[:_MAX_WORDS])
                named = (self.context.root / word for word in words)
                paths += [path.resolve() for path in named if os.path.exists(path)]
        return self._unsent(self._nested(paths))

    def carried_notes(self, budget: int) -> list[Text]:
        # One that is left out here is sent again when its folder is next touched.
        notes = [
            n for label, n in self.context.conversation.notes.items() if label.startswith(_LABEL)
        ]
        return [
            note for note in reversed(notes) if (budget := budget - estimate_tokens(note.text)) >= 0
        ]

    def _edited(self) -> list[Text]:
        conversation = self.context.conversation
        assert conversation.setup
        then, now = conversation.setup.prompt_files, prompt_files(self.context)
        return [
            _note(
                name,
                f"This replaces any earlier version.\n\n{now[name]}"
                if name in now
                else "These no longer apply.",
            )
            for name in {**then, **now}
            if _LABEL + name in conversation.notes
            or then.get(name) != fingerprint(now.get(name, ""))
        ]

    def _nested(self, paths: list[Path]) -> list[Text]:
        root, context, notes = self.context.root, self.context, []
        folders = {f for path in paths for f in (path, *path.parents) if root in f.parents}
        for folder in sorted(folders):
            path = instructions_in(folder, root)
            if path is None or not context.gate.is_searchable(path.resolve()):
                continue
            try:
                text = capped(
                    read_instructions(path, root), context.output_folder, context.output_limit
                )
            except UsageError as error:
                self.context.emit(Notice(str(error), "warning"))
            else:
                notes.append(
                    _note(shown(root, path), f"For files in {shown(root, folder)}/:\n\n{text}")
                )
        return notes

    def _unsent(self, notes: list[Text]) -> list[Text]:
        return [note for note in notes if self.context.conversation.notes.get(note.label) != note]


def _note(name: str, text: str) -> Text:
    return Text(instruction_block(name, text), "context", _LABEL + name)
