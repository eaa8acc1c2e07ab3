"""Conversations that travel with the repository, in an agent's chatlogs/."""

from pathlib import Path
from typing import TYPE_CHECKING

from kenning.agent.exports import export_session, import_session
from kenning.config.agents import Agent
from kenning.config.files import is_file_within
from kenning.protocol.entries import SessionInfo
from kenning.protocol.errors import UsageError
from kenning.workspace.textfiles import write_all

if TYPE_CHECKING:
    from kenning.agent.project import Project

_SHORTEST_SECRET = 12  # a shorter value could be an ordinary word or number


def chatlog_folder(project: "Project", agent: Agent) -> Path | None:
    if agent.folder is None:
        return None
    folder = (agent.folder / "chatlogs").resolve()
    return folder if agent.origin == "user" or folder.is_relative_to(project.root) else None


def save_chatlog(project: "Project", agent: Agent, session_id: str) -> None:
    if folder := chatlog_folder(project, agent):
        text = export_session(project.store, session_id)
        for secret in project.settings.secrets():
            if len(secret) >= _SHORTEST_SECRET and not secret.isdigit():
                text = text.replace(secret, "[secret]")
        write_all({folder / f"{session_id}.jsonl": text.encode()})


def delete_chatlogs(project: "Project", session_id: str) -> None:
    for agent in project.agents.values():
        if folder := chatlog_folder(project, agent):
            (folder / f"{session_id}.jsonl").unlink(missing_ok=True)


def adopt_chatlogs(project: "Project") -> list[SessionInfo]:
    """Brings the conversations found in the workspace's chatlogs/ into the database."""
    found = []
    for agent in project.agents.values():
        folder = chatlog_folder(project, agent)
        for path in sorted(folder.glob("*.jsonl")) if folder else []:
            try:
                if is_file_within(path, folder):
                    info = import_session(project.store, path, project.root)
                    found += [info] if agent.origin == "workspace" else []
            except UsageError as error:
                project.warnings.append(str(error))
    return found
