"""Tells the model where and when it is working, and again whenever that changes."""

import asyncio
import os
import re
import time
from pathlib import Path

from kenning.agent.feature import Call, Feature
from kenning.protocol.effects import Mode
from kenning.protocol.entries import ModeChanged
from kenning.protocol.messages import Message, Text, ToolResult, note
from kenning.protocol.words import listed, valid_unicode
from kenning.workspace.git import current_branch, file_reader, recent_commits
from kenning.workspace.paths import git_root, shown

STATUS_SECONDS = 0.5
MAX_UNCOMMITTED = 25
_LANGUAGES = {
    "en": "English",
    "zh": "Chinese",
    "ja": "Japanese",
    "ko": "Korean",
    "fr": "French",
    "de": "German",
    "es": "Spanish",
}
_PLAN_MODE = (
    "Mode: plan. Investigate, and change nothing. Once you have a plan for the user to accept, "
    "call plan with ready true, and then lay it out."
)
_WORKTREE = (
    "This is a git worktree of your own, which the user reviews and merges. Work only here. It began "
    "as their last commit, without ignored files such as installed dependencies."
)
_SANDBOX = (
    "Commands run in a sandbox, if this machine has one. File tools share its /tmp, which is not the user's. It hides "
    "credentials, and .env until the user allows it."
)
_MODES: dict[Mode, str] = {
    "plan": f"{_SANDBOX} The workspace is read-only there, and there is no network.",
    "ask": "Mode: ask. The user approves each edit and command.",
    "smart": "Mode: smart. The user approves each edit, and each command that does more than read.",
    "auto": (
        f"Mode: auto. Work unasked. {_SANDBOX} It writes only to the workspace and /tmp. Installs "
        "and git work there: just run them, and the user is asked about a new host, a service on "
        "their machine or a push. You are told where they can open a background job's port."
    ),
    "unrestricted": "Mode: unrestricted. Commands run unasked, with all the user's rights.",
}


class Situation(Feature):
    _told: Mode | None = None

    async def after_call(self, call: Call, result: ToolResult) -> list[Text]:
        return [] if self._told == self.context.mode else [self._describe()]

    async def notes_for(self, message: Message) -> list[Text]:
        # Beside the rest, and never for long: in a huge repository git takes seconds.
        asking = asyncio.get_running_loop().run_in_executor(None, _uncommitted, self.context.root)
        notes, sent = [self._describe()], self.context.conversation.notes
        await asyncio.wait([asking], timeout=STATUS_SECONDS)
        if asking.done() and (asking.result() or "uncommitted" in sent):
            notes.append(note("uncommitted", asking.result() or "None."))
        return [one for one in notes if sent.get(one.label) != one]

    def carried_notes(self, budget: int) -> list[Text]:
        return [self._describe()]

    def _describe(self) -> Text:
        context, root = self.context, self.context.root
        self._told = context.mode
        lines = [
            f"Session: {context.id}",
            f"Workspace: {root}",
            *(f"Also open: {folder}" for folder in context.choices.add_dirs),
            f"OS: {os.uname().sysname.replace('Darwin', 'macOS')}",
            f"Date: {time.strftime('%Y-%m-%d')}",
        ]
        if context.worktree:
            lines.append(_WORKTREE)
        if context.start_folder != root:
            lines.append(f"The user is in: {shown(root, context.start_folder)}/")
        if branch := current_branch(root):
            lines.append(f"Git branch: {branch}")
        if commits := recent_commits(root):
            lines += ["Recent commits:", *map(str.rstrip, commits)]
        if language := context.settings.get("KEN_LANGUAGE"):
            code = re.split("[-_.]", language.lower())[0]
            lines.append(f"Reply in: {_LANGUAGES.get(code, language)}")
        if context.mode == "plan" and context.agent.mode_limit != "plan":
            lines.append(_PLAN_MODE)
        elif context.mode != "plan" and ModeChanged("plan") in (
            logged.entry for logged in context.conversation.entries
        ):
            lines.append("Mode: plan mode is over, and you may make changes.")
        lines.append(_MODES[context.mode])
        return note("session", valid_unicode("\n".join(lines)))


def _uncommitted(root: Path) -> str:
    if git_root(root) is None:
        return ""
    options = "--short", "--no-branch", "--ignore-submodules=dirty", "--untracked-files=normal"
    settings = "-c", "core.quotePath=false", "-c", "color.status=false"
    lines = file_reader(root)(*settings, "status", *options, "--", ".").splitlines()
    return listed([line.strip() for line in lines], MAX_UNCOMMITTED)
