"""Writes items, tags and links. What may be written is decided by the callers."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec.structs import replace

from kenning.config.secrets import redacted
from kenning.features.memory.storage.place import KnowledgeFile, Place
from kenning.features.memory.storage.view import View, as_json
from kenning.protocol.knowledge import EVERYWHERE, PINNED_TAGS, Item, LinkType
from kenning.store.database import scrub, transaction
from kenning.store.words import normalised, short_hash, split_words

MAX_CAUGHT_KEPT = 5


@contextmanager
def changing(place: Place) -> Iterator[None]:
    """A transaction, after which every search index knows to look again."""
    with transaction(place.db):
        yield
        place.db.execute("UPDATE knowledge_version SET version = version + 1")


def insert(place: Place, item: Item) -> Item:
    """Keeps the id if it is free. Links are not written."""
    now = time.time()
    item = replace(
        item,
        id=item.id if item.id and is_free(place, item) else _new_id(place, item),
        tags=_living(place, item.tags),
        created_at=item.created_at or now,
        updated_at=item.updated_at or item.created_at or now,
    )
    words = split_words(f"{item.text} {item.note}")
    values = _values(place, item, words) | _note(place, item) | {"stated": item.stated}
    sql = f"INSERT INTO items ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
    item = replace(item, key=place.db.execute(sql, tuple(values.values())).lastrowid or 0)
    _write_words(place, item.key, words)
    _write_tags(place, item)
    return item


def update(place: Place, old: Item, new: Item, *, stated: bool | None = None) -> None:
    """`new.stated` may stem from a file's trust, so the stored flag changes only when given."""
    db, words = place.db, split_words(f"{new.text} {new.note}")
    new = replace(new, tags=_living(place, new.tags))
    values = _values(place, new, words) | ({} if stated is None else {"stated": stated})
    if (new.note, new.text) != (old.note, old.text):  # else another project's note stays
        values |= _note(place, new)
    assignments = ", ".join(f"{column} = ?" for column in values)
    db.execute(f"UPDATE items SET {assignments} WHERE key = ?", (*values.values(), old.key))
    db.execute("DELETE FROM item_tags WHERE item = ?", (old.key,))
    _write_tags(place, new)
    if (new.text, new.note, new.scope) != (old.text, old.note, old.scope):
        db.execute("DELETE FROM item_words WHERE rowid = ?", (old.key,))
        db.execute("DELETE FROM item_vectors WHERE item = ?", (old.key,))
        _write_words(place, old.key, words)
    if new.text != old.text:
        earlier = insert(place, replace(old, id="", active=False, file="", proposed_guards=[]))
        link(place, old.key, earlier.key, "supersedes")


def delete(place: Place, keys: Iterable[int]) -> None:
    place.db.executemany("DELETE FROM items WHERE key = ?", ((key,) for key in keys))


def link(place: Place, source: int, target: int, kind: LinkType) -> None:
    if source != target:
        place.db.execute(
            "INSERT OR IGNORE INTO item_links VALUES (?, ?, ?)", (source, target, kind)
        )


def unlink(place: Place, source: int, target: int, kind: LinkType | None) -> int:
    return place.db.execute(
        "DELETE FROM item_links WHERE source = ? AND target = ? AND type = coalesce(?, type)",
        (source, target, kind),
    ).rowcount


def unlink_among(place: Place, keys: Iterable[int]) -> None:
    place.db.execute(
        "DELETE FROM item_links WHERE source IN (SELECT value FROM json_each(?1))"
        " AND +target IN (SELECT value FROM json_each(?1))",
        (as_json(keys),),
    )


def retire(place: Place, key: int) -> None:
    place.db.execute("UPDATE items SET active = 0 WHERE key = ?", (key,))


def set_would_replace(place: Place, key: int, item_id: str) -> None:
    place.db.execute("UPDATE items SET would_replace = ? WHERE key = ?", (item_id, key))


def keep_unannounced(place: Place, key: int) -> None:
    place.db.execute("INSERT OR IGNORE INTO unannounced_items VALUES (?)", (key,))


def drop_unannounced(place: Place, key: int) -> None:
    place.db.execute("DELETE FROM unannounced_items WHERE item = ?", (key,))


def take_unannounced(view: View) -> list[Item]:
    keys = [key for (key,) in view.place.db.execute("SELECT item FROM unannounced_items")]
    items = view.by_keys(keys) if keys else []
    for item in items:
        drop_unannounced(view.place, item.key)
    return items


def count_uses(place: Place, items: list[Item]) -> None:
    place.db.execute(
        "UPDATE items SET uses = uses + 1, used_at = ? WHERE key IN (SELECT value FROM json_each(?))",
        (time.time(), as_json(item.key for item in items)),
    )


def count_catch(view: View, item_id: str, what: str, *, once: bool = False) -> None:
    """With `once`, not if it is among the latest, as when one diff is checked again."""
    what = redacted(what, view.place.settings.secrets())
    if (item := view.find(item_id)) and not (once and what in item.caught):
        caught = [what, *item.caught][:MAX_CAUGHT_KEPT]
        query = "UPDATE items SET catches = catches + 1, caught = ? WHERE key = ?"
        view.place.db.execute(query, (as_json(caught), item.key))


def prune(place: Place, keep: int) -> None:
    """Drops observations past the limit: first those never recalled, then the longest unused."""
    place.db.execute(
        "DELETE FROM items WHERE key IN (SELECT key FROM items"
        " WHERE project = ?1 AND active AND NOT stated AND file = '' AND key != ?2"
        " ORDER BY uses > 0 DESC, max(used_at, updated_at) DESC LIMIT -1 OFFSET ?3)",
        (place.project, keep, place.settings.config.memory.max_observations - 1),
    )


def add_tags(place: Place, names: Iterable[str]) -> None:
    """Also those that were deleted, so this is for the user's own request."""
    place.db.executemany(
        "INSERT INTO tags (name) VALUES (?) ON CONFLICT DO UPDATE SET deleted = 0",
        ((name,) for name in names),
    )


def delete_tag(place: Place, name: str) -> None:
    db = place.db
    untagged = db.execute("DELETE FROM item_tags WHERE tag = ? RETURNING item", (name,)).fetchall()
    db.execute("UPDATE tags SET deleted = 1 WHERE name = ?", (name,))
    db.executemany(
        "UPDATE items SET pinned = 0 WHERE key = ? AND guards = '[]'"
        " AND scope NOT IN ('universal', 'user') AND NOT EXISTS ("
        "   SELECT 1 FROM item_tags WHERE item = key AND tag IN ('preference', 'correction'))",
        untagged if name in PINNED_TAGS else [],
    )


def project_of(place: Place, item: Item) -> str:
    """Empty for an item that every project sees."""
    if item.file:
        return place.files[item.file].project
    agent = place.agents.get(item.agent)
    roams = item.scope in EVERYWHERE or (agent is not None and agent.origin != "workspace")
    return "" if roams and item.stated and not item.about else place.project


def is_free(place: Place, item: Item) -> bool:
    """Whether no one who sees this item sees another with its id."""
    project = project_of(place, item)
    rows = place.db.execute(
        "SELECT project, file FROM items WHERE id = ? AND key != ?", (item.id, item.key)
    )
    return not any(
        (not project or other in ("", project))
        and (not file or not project or any(file == f.key for f in place.files.values()))
        for other, file in rows.fetchall()
    )


def _new_id(place: Place, item: Item) -> str:
    while not is_free(place, item := replace(item, id=os.urandom(4).hex())):
        pass
    return item.id


def _living(place: Place, tags: list[str]) -> list[str]:
    if not tags:
        return []
    place.db.executemany("INSERT OR IGNORE INTO tags (name) VALUES (?)", ((tag,) for tag in tags))
    deleted = {name for (name,) in place.db.execute("SELECT name FROM tags WHERE deleted")}
    return [tag for tag in tags if tag not in deleted]


def _write_words(place: Place, key: int, words: list[str]) -> None:
    place.db.execute("INSERT INTO item_words (rowid, words) VALUES (?, ?)", (key, " ".join(words)))


def _write_tags(place: Place, item: Item) -> None:
    place.db.executemany(
        "INSERT OR IGNORE INTO item_tags VALUES (?, ?)", ((item.key, tag) for tag in item.tags)
    )


def _note(place: Place, item: Item) -> dict[str, Any]:
    return {"note": item.note, "note_project": place.project}


def _values(place: Place, item: Item, words: list[str]) -> dict[str, Any]:
    return {
        "id": item.id,
        "project": project_of(place, item),
        "agent": item.agent,
        "session_id": item.session or None,
        "file": item.file and place.files[item.file].key,
        "scope": item.scope,
        "active": item.active,
        "pinned": item.is_pinned,
        "guards": as_json(item.guards),
        "proposed_guards": as_json(item.proposed_guards),
        "would_replace": item.would_replace,
        "about": item.about,
        "about_digest": item.about_digest,
        "source": item.origin.source,
        "origin_session": item.origin.session or None,
        "origin_message": item.origin.message,
        "created_at": item.created_at,
        "updated_at": item.updated_at,
        "used_at": item.used_at,
        "uses": item.uses,
        "digest": short_hash(normalised(item.text)),
        "word_count": len(words),
        "text": item.text,
        "quote": item.origin.quote,
        "trial": item.trial if item.proposed_guards else "",
        "catches": item.catches,
        "caught": as_json(item.caught),
    }


def erase_session(place: Place, session_id: str) -> None:
    """Its own items. The schema clears its words from the others when its row is deleted."""
    with changing(place):
        if place.db.execute("DELETE FROM items WHERE session_id = ?", (session_id,)).rowcount:
            scrub(place.db, "item_words")


def stamps(place: Place) -> dict[str, tuple[str, list[str]]]:
    """By the file's key: its stamp when it was last read, and what was wrong in it."""
    query = "SELECT file, stamp, problems FROM knowledge_files WHERE project IN ('', ?)"
    rows = place.db.execute(query, (place.project,))
    return {file: (stamp, msgspec.json.decode(problems)) for file, stamp, problems in rows}


def set_stamp(place: Place, file: KnowledgeFile, stamp: str, problems: list[str]) -> None:
    query = "INSERT OR REPLACE INTO knowledge_files VALUES (?, ?, ?, ?)"
    place.db.execute(query, (file.project, file.key, stamp, as_json(problems)))


def vouch(place: Place, file: KnowledgeFile, digests: Iterable[str]) -> None:
    query = "INSERT OR IGNORE INTO vouched_lines VALUES (?, ?)"
    place.db.executemany(query, ((file.project, digest) for digest in digests))


def vouched(place: Place, file: KnowledgeFile) -> set[str]:
    query = "SELECT digest FROM vouched_lines WHERE project = ?"
    return {digest for (digest,) in place.db.execute(query, (file.project,))}
