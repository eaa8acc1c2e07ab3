"""Hyena: agents, memories and conversations, in the folder that it was started in."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from kenning.config.agents import BUILT_IN, AgentFile
from kenning.importers.conversation import Conversation, stable_id
from kenning.importers.move import Move
from kenning.importers.reading import read_data, slug
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import MAX_TAG_CHARACTERS, Item
from kenning.protocol.options import DEFAULT_AGENT

NAME = "Hyena"
_AGENTS = "app/data/agents.json"
_MARKS = ("conversations/auto", "conversations/named", "memories/structured.json")
_PARTS = ("conversations", "auto", "named", "sessions", "memories")  # of .hyena/
_SAVED_KEYS = (
    {"messages", "started_at"},
    {"messages", "saved_at"},
    {"history", "session_id"},
    {"history", "agent"},
)


class _Agent(Struct):
    name: str
    system_prompt: str
    specialty: str = ""


class _Agents(Struct):
    agents: list[_Agent]


class _Message(Struct):
    role: str
    content: str = ""
    timestamp: float | str = 0


class _Saved(Struct):
    """An automatic or a named conversation, a session, or a file from /save."""

    messages: list[_Message] = []
    history: list[_Message | tuple[str, str]] = []
    name: str = ""
    agent: str = ""
    started_at: float | str = 0
    created_at: float | str = 0
    saved_at: float | str = 0


class _Memory(Struct):
    insights: list[str] = []
    decisions: list[str] = []
    patterns: list[str] = []
    topics: list[str] = []
    summary: str = ""
    extracted_at: float = 0


class _Workspace(Struct):
    workspace: str = ""


def usual_places(move: Move) -> list[Path]:
    return [folder for folder in (move.root, Path.home()) if (folder / ".hyena").is_dir()]


def recognises(path: Path) -> bool:
    if path.is_file():
        return path.name in ("agents.json", "structured.json") or _is_saved(path)
    if _is_part(path):
        return True
    is_checkout = (path / ".hyena").is_dir() or (path / _AGENTS).is_file()
    return is_checkout or path.name == ".hyena" or any((path / mark).exists() for mark in _MARKS)


def _is_part(folder: Path) -> bool:
    return folder.name in _PARTS and any(map(recognises, _files_of(folder)))


def _files_of(part: Path) -> list[Path]:
    return sorted(filter(Path.is_file, [*part.glob("*.json"), *part.glob("*/*.json")]))


def _is_saved(path: Path) -> bool:
    """By its keys, since /save takes any name."""
    with suppress(UsageError, OSError):
        keys = read_data(path, dict[str, Any]).keys() if path.suffix == ".json" else set()
        return any(keys >= needed for needed in _SAVED_KEYS)
    return False


def read(move: Move, path: Path) -> None:
    if path.is_file() or _is_part(path):
        return _read_files(move, [path] if path.is_file() else _files_of(path), path, move.root)
    start = path.parent if path.name == ".hyena" else path
    folder = start / ".hyena" if (start / ".hyena").is_dir() else path
    plan, root = move.plan, move.root
    with plan.trying():
        if (start / "workspace_config.json").is_file():
            named = Path(read_data(start / "workspace_config.json", _Workspace).workspace)
            root = named.resolve() if named.is_absolute() and named.is_dir() else root
    patterns = ("conversations/*/*.json", "sessions/*.json", "memories/structured.json")
    files = [*start.glob(_AGENTS), *(file for each in patterns for file in folder.glob(each))]
    _read_files(move, sorted(files), folder, root)
    for file in (folder / name for name in ("Memories.md", "Skills.md", "agents.md")):
        if file.is_file():
            why = "Hyena never used it. Move what you wrote there to .agents/knowledge.md."
            plan.leave(plan.shown(file), why)
    if (folder / "history.txt").is_file():
        plan.leave(plan.shown(folder / "history.txt"), "it is only the history of typed lines.")
    return None


def _read_files(move: Move, files: list[Path], source: Path, root: Path) -> None:
    found, is_users = [], move.is_users(source)
    for file in files:
        with move.plan.trying():
            if file.name == "agents.json":
                _read_agents(move, file)
            elif file.name == "structured.json":
                _read_memories(move, file, root)
            else:
                found.append(_conversation(file, is_users))
    move.records.conversations(root, found)


def _agent_name(name: str) -> str:
    ours = slug(name).lower()
    return f"hyena-{ours}" if any(agent.name == ours for agent in BUILT_IN) else ours


def _read_agents(move: Move, path: Path) -> None:
    for agent in read_data(path, _Agents).agents:
        fields = AgentFile(agent.name, agent.specialty, agent.system_prompt)
        move.user.agent(_agent_name(agent.name), fields)


def _read_memories(move: Move, path: Path, root: Path) -> None:
    """A model extracted every one of them."""
    items = {}
    for memory in read_data(path, list[_Memory]):
        tags = [slug(topic)[:MAX_TAG_CHARACTERS] for topic in memory.topics[:10]]
        for text in [*memory.insights, *memory.decisions, *memory.patterns] or [memory.summary]:
            key = stable_id(NAME, text := text.strip())
            items[key] = Item(
                id=key, text=text, stated=False, tags=tags, created_at=memory.extracted_at
            )
    move.records.knowledge(root, list(items.values()))


def _conversation(path: Path, is_users: bool) -> Conversation:
    saved = read_data(path, _Saved)
    messages = [
        m if isinstance(m, _Message) else _Message(*m) for m in saved.messages or saved.history
    ]
    if saved.started_at and len(messages) > 1 and _same(*messages[:2]):
        del messages[0]  # Hyena stores the first one twice
    written = saved.started_at or saved.created_at or saved.saved_at
    agent = _agent_name(saved.agent) if saved.agent else DEFAULT_AGENT
    key = f"{path.name} {written}"
    started = _seconds(written) or path.stat().st_mtime
    conversation = Conversation(NAME, key, started, agent, is_users=is_users)
    conversation.title = saved.name
    for message in messages:
        if message.role == "user":
            conversation.user(message.content, _seconds(message.timestamp))
        elif message.role == "assistant":
            said = re.sub(r"(?s)<think>.*?(</think>|\Z)", "", message.content).strip()
            conversation.reply(said, _seconds(message.timestamp))
    return conversation


def _same(first: _Message, second: _Message) -> bool:
    return (first.role, first.content) == (second.role, second.content)


def _seconds(written: float | str) -> float:
    try:
        return datetime.fromisoformat(written).timestamp() if isinstance(written, str) else written
    except ValueError:
        return 0
