"""Builds the fixed start of a session's requests: the system prompt and the tools."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from kenning.config.prompts import read_prompt_files
from kenning.protocol.entries import Setup
from kenning.protocol.errors import UsageError
from kenning.protocol.words import did_you_mean, valid_unicode
from kenning.tools.base import Tool
from kenning.tools.builtin import WORKSPACE_TOOLS
from kenning.workspace.paths import git_root, shown
from kenning.workspace.textfiles import digest

if TYPE_CHECKING:
    from kenning.app.session import Session

PROMPTS = Path(__file__).with_name("prompts")
_OPTIONAL_TOOLS = ("knowledge", "delegate", "load", "mcp_call")


async def gather_tools(session: "Session") -> dict[str, Tool]:
    """What this agent may call, with this model."""
    if not session.tools_enabled:
        return {}
    for added in session.added_tools:
        if not isinstance(added, Tool):
            raise UsageError(f"{added!r} is not a tool. Decorate it with @kenning.tool.")
    found = [*WORKSPACE_TOOLS, *[t for feature in session.features for t in await feature.tools()]]
    # MCP applies the agent's and the parent's limits to its own tools, which may need `load`.
    own_limits = ["mcp_*", *(["load"] if any(tool.name == "mcp_call" for tool in found) else [])]

    def within(names: Iterable[str]) -> list[Tool]:
        patterns = [*own_limits, *names]
        return [tool for tool in found if any(fnmatchcase(tool.name, name) for name in patterns)]

    if (allowed := session.agent.fields.tools) is not None:
        _check_names(session, allowed)
        found = within(allowed)
    if session.parent:
        found = within(session.parent.tools)
    return {tool.name: tool for tool in [*found, *session.added_tools]}


def offered_tools(session: "Session") -> dict[str, Tool]:
    """A small model is told of few tools. The rest still work if it calls them."""
    if session.agent.fields.tools is not None or not session.model.is_small:
        return session.tools
    return {
        name: tool
        for name, tool in session.tools.items()
        if tool.essential or tool in session.added_tools
    }


def _check_names(session: "Session", names: list[str]) -> None:
    known = [*(tool.name for tool in [*WORKSPACE_TOOLS, *session.added_tools]), *_OPTIONAL_TOOLS]
    for name in names:
        if not name.startswith("mcp__") and not any(fnmatchcase(tool, name) for tool in known):
            raise UsageError(
                f"{session.agent.path}: unknown tool {name!r}.{did_you_mean(name, known)} "
                f"Tools: {', '.join(known)}."
            )


def settle_setup(session: "Session") -> None:
    """Logs a new setup only if the model, the agent or the set of tools is not the logged one."""
    logged = session.conversation.setup
    now = session.model.name, session.agent.name, set(offered_tools(session))
    if logged and (logged.model, logged.agent, {tool.name for tool in logged.tools}) == now:
        return
    session.conversation.add(build_setup(session))


def build_setup(session: "Session") -> Setup:
    files = prompt_files(session)
    sections = [
        (PROMPTS / ("small.md" if session.model.is_small else "base.md")).read_text("utf-8"),
        *(instruction_block(name, text) for name, text in files.items()),
        *(feature.instructions() for feature in session.features),
    ]
    return Setup(
        system="\n\n".join(section.strip() for section in sections if section),
        tools=[tool.spec for tool in offered_tools(session).values()],
        model=session.model.name,
        agent=session.agent.name,
        chosen_model=session.models.chosen or "",
        prompt_files={name: fingerprint(text) for name, text in files.items()},
    )


def prompt_files(session: "Session") -> dict[str, str]:
    """The user's, the project's and the agent's instructions, by the name that the model sees."""
    root = session.project.root
    files = read_prompt_files(session.project.settings.levels, root, git_root(root) or root)
    named = {valid_unicode(shown(root, path)): text for path, text in files.items()}
    if prompt := session.agent.fields.prompt.strip():
        named[f"agent {session.agent.name}"] = prompt
    return named


def instruction_block(name: str, text: str) -> str:
    return f'<instructions from="{name}">\n{text}\n</instructions>'


def fingerprint(text: str) -> str:
    return digest(text.encode())
