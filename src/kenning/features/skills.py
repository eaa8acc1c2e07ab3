"""Lists skills by their descriptions, and offers `load` for them and for all else that loads."""

from collections.abc import Callable
from functools import partial
from itertools import islice

from kenning.agent.feature import Feature
from kenning.app.commands.base import SlashCommand, prompt_command
from kenning.app.startup import Announcer
from kenning.config.files import is_file_within, read_text
from kenning.config.skills import Skill, read_skills
from kenning.protocol.errors import ToolError
from kenning.protocol.messages import Message, Text, estimate_tokens, note
from kenning.protocol.words import did_you_mean, shorten
from kenning.tools.base import Tool
from kenning.tools.load import load_tool

MAX_LISTED_FILES = 30


class Skills(Feature):
    @property
    def _skills(self) -> dict[str, Skill]:
        warnings: list[str] = []
        skills = read_skills(self.session.project.settings.levels, warnings)
        for warning in warnings:
            self.session.shared(Announcer).once(warning, "warning")
        return skills

    async def tools(self) -> list[Tool]:
        return [load_tool(self._load)] if any(f.loadable() for f in self.session.features) else []

    def loadable(self) -> dict[str, Callable[[], str]]:
        return {
            name: partial(_render, skill) for name, skill in self._skills.items() if skill.for_model
        }

    def instructions(self) -> str:
        skills = [skill for skill in self._skills.values() if skill.for_model]
        if not skills or "load" not in self.session.tools:
            return ""
        # In characters: together they take at most about a twentieth of the window.
        each = max(self.session.window // 6 // len(skills), 40)
        lines = [f"- {skill.name}: {shorten(skill.description, each)}" for skill in skills]
        return "\n".join(["Skills. When one fits the task, `load` it first:", *lines])

    async def notes_for(self, message: Message) -> list[Text]:
        conversation = self.session.conversation
        if not (listing := self.instructions()) or not conversation.setup:
            return []
        current, sent = note("skills", listing), conversation.notes.get("skills")
        return (
            [] if (sent == current if sent else listing in conversation.setup.system) else [current]
        )

    def commands(self) -> list[SlashCommand]:
        return [
            prompt_command(
                skill.name, shorten(skill.description, 80), partial(_render, skill), origin="skill"
            )
            for skill in self._skills.values()
        ]

    def carried_notes(self, budget: int) -> list[Text]:
        skills, notes = self._skills, []
        messages = [
            e.entry for e in self.session.conversation.entries if isinstance(e.entry, Message)
        ]
        used = [
            r.subject for m in messages for r in m.results if r.name == "load" and not r.is_error
        ]
        used += [
            p.label[1:].partition(" ")[0]
            for m in messages
            for p in m.parts
            if isinstance(p, Text) and p.source == "template"
        ]
        for name in dict.fromkeys(name for name in reversed(used) if name in skills):
            text = _render(skills[name])
            if estimate_tokens(text) > budget:
                text = f"The skill {name} is in use. `load` it again when you need its details."
            budget -= estimate_tokens(text)
            notes.append(note("skill", text, f"skill:{name}"))
        return notes

    def _load(self, name: str) -> str:
        known = {
            key: text
            for feature in self.session.features
            for key, text in feature.loadable().items()
        }
        if name in known:
            return known[name]()
        skill_name, _, file = name.partition("/")
        if (skill := self._skills.get(skill_name)) and file in _files(skill):
            path = (skill.folder / file).resolve()
            if self.session.context.gate.is_searchable(path):
                return read_text(path)
        raise ToolError(f"There is nothing named {name!r} to load.{did_you_mean(name, known)}")


def _files(skill: Skill) -> list[str]:
    paths = (
        path for path in islice(skill.folder.rglob("*"), 1000) if is_file_within(path, skill.folder)
    )
    names = (str(path.relative_to(skill.folder)) for path in paths)
    return sorted(name for name in names if name != "SKILL.md" and "/." not in f"/{name}")


def _render(skill: Skill, arguments: str = "") -> str:
    sections = [f"Skill {skill.name}, from {skill.folder}:", skill.body]
    if files := _files(skill)[:MAX_LISTED_FILES]:
        sections.append(
            f'Its other files, which `load` returns as "{skill.name}/FILE": {", ".join(files)}'
        )
    return "\n\n".join([*sections, arguments]).strip()
