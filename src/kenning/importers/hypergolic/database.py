"""Hypergolic's database: projects, conversations, knowledge, tags and links."""

import json
import re
import sqlite3
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from kenning.config.files import broken
from kenning.importers.conversation import Conversation, image, stable_id
from kenning.importers.move import Move
from kenning.importers.reading import open_untouched, shaped, slug, tables_of
from kenning.protocol.knowledge import (
    EVERYWHERE,
    LINK_TYPES,
    MAX_TAG_CHARACTERS,
    SCOPES,
    Item,
    Link,
)
from kenning.protocol.messages import Part
from kenning.protocol.options import DEFAULT_AGENT
from kenning.protocol.words import counted

_NAME = "Hypergolic"
# Kenning starts with the same nine, and one that its user has deleted stays deleted.
_OWN_TAGS = {"code-style", "tooling", "architecture", "domain", "team", "workflow", "debugging"}
_OWN_TAGS |= {"preference", "correction"}
_TABLES = {"projects", "sessions", "messages", "tool_auto_approvals"}
_TABLES |= {"knowledge", "tags", "knowledge_tags", "knowledge_relationships"}
Tables = dict[str, list[dict[str, Any]]]


class _Block(Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: "str | list[_Block]" = ""
    is_error: bool = False
    source: dict[str, Any] = {}


def is_database(path: Path) -> bool:
    """By its tables: a later version numbers its migrations from 1 again."""
    tables = tables_of(path) if path.is_file() else set()
    is_named = "hypergolic" in path.name.lower() or "knowledge_relationships" in tables
    return is_named and tables >= {"alembic_version", "sessions", "messages"}


def read_database(move: Move, path: Path) -> None:
    try:
        tables: Tables = defaultdict(list)
        with open_untouched(path) as db:
            db.row_factory = sqlite3.Row
            db.execute("BEGIN")
            for name in tables_of(path) & _TABLES:
                tables[name] = list(map(dict, db.execute(f"SELECT * FROM {name} ORDER BY rowid")))
        roots = {row["id"]: _root(move, row, tables) for row in tables["projects"]}
        places = {
            row["id"]: roots.get(row.get("project_id"), move.root) for row in tables["sessions"]
        }
        _read_conversations(move, tables, places, path)
        _read_knowledge(move, tables, roots, places, move.is_users(path))
    except (sqlite3.Error, KeyError, TypeError, ValueError) as error:
        raise broken(path, None, f"damaged, or not of Hypergolic 0.8 ({error!r}).") from error
    if approvals := tables["tool_auto_approvals"]:
        what = counted(len(approvals), "saved approval")
        move.plan.leave(what, "answer `always` when Kenning asks, or use `ken permissions`.")


def _root(move: Move, project: dict[str, Any], tables: Tables) -> Path:
    path = Path(project["path"])
    if path.is_dir():
        return path.resolve()
    if len(tables["projects"]) == 1 or move.root.name in (path.name, project["name"]):
        move.plan.note(f"{path} no longer exists, and is taken to be this workspace.")
        return move.root
    return path


def _seconds(written: str) -> float:
    return datetime.fromisoformat(written).replace(tzinfo=UTC).timestamp()


def _read_conversations(move: Move, tables: Tables, places: dict[str, Path], path: Path) -> None:
    found, is_users = {}, move.is_users(path)
    for row in tables["sessions"]:
        role = row.get("role") or "default"
        agent = DEFAULT_AGENT if role == "default" else slug(role)
        started = _seconds(row["created_at"])
        found[row["id"]] = Conversation(_NAME, row["id"], started, agent, is_users=is_users)
    errors = 0
    for row in sorted(tables["messages"], key=lambda row: row["created_at"]):
        if row.get("stop_reason") == "error":
            errors += 1
        elif row["session_id"] in found:
            with move.plan.trying():
                _add_message(found[row["session_id"]], row, _blocks(row, path))
    if errors:
        move.plan.leave(counted(errors, "error message"), "they are not the model's replies.")
    for root in dict.fromkeys(places.values()):
        with move.plan.trying():
            move.records.conversations(root, [c for key, c in found.items() if places[key] == root])


def _blocks(row: dict[str, Any], path: Path) -> list[_Block]:
    try:
        content = json.loads(row["content"])
    except ValueError as error:
        raise broken(path, None, f"the message {row['id']} is damaged, and left out.") from error
    return (
        [_Block("text", content)]
        if isinstance(content, str)
        else shaped(content, list[_Block], path)
    )


def _add_message(conversation: Conversation, row: dict[str, Any], blocks: list[_Block]) -> None:
    at = _seconds(row["created_at"])
    if row["role"] == "assistant":
        calls = [(b.id, b.name, b.input) for b in blocks if b.type == "tool_use"]
        return conversation.reply(_text(blocks), at, calls)
    for block in blocks:
        if block.type == "tool_result":
            conversation.result(
                block.tool_use_id, _text(block.content), at, is_error=block.is_error
            )
    images: list[Part] = [image(b.source.get("data", "")) for b in blocks if b.type == "image"]
    return conversation.user(_text(blocks), at, images)


def _text(content: str | list[_Block]) -> str:
    return content if isinstance(content, str) else "\n".join(b.text for b in content if b.text)


def _read_knowledge(
    move: Move, tables: Tables, roots: dict[str, Path], places: dict[str, Path], is_users: bool
) -> None:
    items = {i.id: replace(i, stated=i.stated and is_users) for i in _items(tables)}
    own_tags = [_tag(row["name"]) for row in tables["tags"] if row["name"] not in _OWN_TAGS]
    present = [root for root in dict.fromkeys([move.root, *roots.values()]) if root.is_dir()]
    homes: dict[str, list[Path]] = {}
    for row in tables["knowledge"]:
        item = items[row["id"]]
        home = roots.get(row["project_id"]) or places.get(row["session_id"]) or move.root
        # An observation stays in one project, so each project that saw this one gets a copy.
        homes[item.id] = present if item.scope in EVERYWHERE else [home]
    for root in dict.fromkeys([*present, *(root for each in homes.values() for root in each)]):
        here = [item for item in items.values() if root in homes[item.id]]
        if not root.is_dir():
            why = f"that folder is gone. Run `ken import` in a workspace named {root.name}."
            move.plan.leave(f"{counted(len(here), 'knowledge item')} of {root}", why)
            continue
        here = [replace(i, links=[k for k in i.links if root in homes[k.to]]) for i in here]
        tags = own_tags if root == move.root and is_users else []
        with move.plan.trying():
            move.records.knowledge(root, here, tags)
    links = ((item.id, link.to) for item in items.values() for link in item.links)
    if apart := sum(set(homes[source]).isdisjoint(homes[target]) for source, target in links):
        move.plan.leave(counted(apart, "link"), "projects share nothing, so none joins two.")
    if not all(item.stated for item in items.values()):
        move.plan.note(
            "What is not your own word becomes observations, which stay in the projects named "
            "above. Confirm them with: ken memory review"
        )


def _items(tables: Tables) -> list[Item]:
    names = {row["id"]: _tag(row["name"]) for row in tables["tags"]}
    known = {row["id"] for row in tables["knowledge"]}
    tags: dict[str, list[str]] = defaultdict(list)
    links: dict[str, list[Link]] = defaultdict(list)
    for row in tables["knowledge_tags"]:
        tags[row["knowledge_id"]] += [names[row["tag_id"]]] if row["tag_id"] in names else []
    for row in tables["knowledge_relationships"]:
        kind = row["relation_type"]
        if kind in LINK_TYPES and row["target_id"] in known:
            links[row["source_id"]].append(Link(row["target_id"], kind))
    spoken = {row["session_id"] for row in tables["messages"]}
    items = []
    for row in tables["knowledge"]:
        is_orphan = row["scope"] == "session" and row["session_id"] not in spoken
        item = Item(
            id=row["id"],
            text=row["content"].replace("\r\n", "\n").strip(),
            scope="project" if is_orphan or row["scope"] not in SCOPES else row["scope"],
            stated=_is_users_word(row["source"] or ""),
            tags=tags[row["id"]],
            links=links[row["id"]],
            session=stable_id(_NAME, row["session_id"] or ""),
            created_at=_seconds(row["created_at"]),
            updated_at=_seconds(row["updated_at"]),
        )
        items.append(item)
    return items


def _is_users_word(source: str) -> bool:
    """`source` is free text. Without one, it is the user who adds the item, by importing it."""
    words = re.findall(r"[^\W_]+", source.lower())
    return not words or (words[0] in ("user", "manual") and "infer" not in source.lower())


def _tag(name: str) -> str:
    return slug(name).lower()[:MAX_TAG_CHARACTERS]
