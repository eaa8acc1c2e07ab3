"""Reads the items that a project, or one session in it, can see."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from kenning.features.memory.storage.place import Place
from kenning.protocol.errors import NotFoundError
from kenning.protocol.knowledge import (
    MAX_PAGE,
    Edge,
    Filter,
    Item,
    Link,
    Neighbourhood,
    Origin,
    Page,
    TagCount,
)
from kenning.protocol.words import valid_unicode
from kenning.store.words import normalised, query_words, short_hash, term

MAX_NEIGHBOURS = 500
MAX_DEPTH = 5
MAX_HISTORY = 100
_AMONG = "IN (SELECT value FROM json_each(:keys))"
# Conditions on `items i`. Each matches the text of a partial index, which is what lets SQLite use it.
IN_PROJECT = "i.project IN ('', :project)"
CONFINED = "(agent != '' OR session_id IS NOT NULL OR file != '')"
PROPOSING = "(proposed_guards != '[]' OR would_replace != '')"
STATED = "(i.stated OR i.file IN (SELECT value FROM json_each(:trusted)))"
ADMITTED = """(i.file = '' OR i.file IN (SELECT value FROM json_each(:files)))
    AND (:agent IS NULL OR i.agent IN ('', :agent))
    AND (:sessions IS NULL OR i.session_id IS NULL
         OR i.session_id IN (SELECT value FROM json_each(:sessions)))"""
VISIBLE = f"{IN_PROJECT} AND {ADMITTED}"

_COLUMNS = f"""key, id, text, scope, {STATED},
    (SELECT json_group_array(tag) FROM item_tags WHERE item = i.key),
    (SELECT json_group_array(json_object('to', t.id, 'type', l.type)) FROM item_links l
     JOIN items t ON t.key = l.target WHERE l.source = i.key AND t.project IN ('', :project)),
    guards, proposed_guards, would_replace, about, about_digest, agent, coalesce(session_id, ''),
    file, source, coalesce(origin_session, ''), origin_message, quote, active,
    created_at, updated_at, used_at, uses,
    iif(note_project = :project, note, ''), trial, catches, caught"""
_strings = msgspec.json.Decoder(list[str]).decode
_links = msgspec.json.Decoder(list[Link]).decode


def as_json(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


class View(Struct, frozen=True):
    """Without an agent and sessions, it sees those of every agent and session of the project."""

    place: Place
    agent: str | None = None
    sessions: tuple[str, ...] | None = None

    def run(self, sql: str, **values: Any) -> sqlite3.Cursor:
        files = self.place.files.values()
        values |= {
            "project": self.place.project,
            "agent": self.agent,
            "sessions": None if self.sessions is None else as_json(self.sessions),
            "files": as_json(file.key for file in files),
            "trusted": as_json(file.key for file in files if file.trusted),
        }
        return self.place.db.execute(sql, values)

    def select(self, where: str, rest: str = "", *, index: str = "", **values: Any) -> list[Item]:
        return list(self.stream(where, rest, index=index, **values))

    def stream(
        self, where: str, rest: str = "", *, index: str = "", **values: Any
    ) -> Iterator[Item]:
        table = f"items i INDEXED BY {index}" if index else "items i"
        sql = f"SELECT {_COLUMNS} FROM {table} WHERE {where} AND {VISIBLE} {rest}"
        return map(self._item, self.run(sql, **values))

    def find(self, item_id: str) -> Item | None:
        found = self.select(
            "id = :id", "ORDER BY key LIMIT 1", index="items_by_id", id=valid_unicode(item_id)
        )
        return found[0] if found else None

    def require(self, item_id: str) -> Item:
        if item := self.find(item_id.strip().strip("[]")) or self.find(item_id):
            return item
        raise NotFoundError(
            f"There is no item {item_id!r} here. `ken memory list` shows their ids."
        )

    def by_keys(self, keys: Iterable[int]) -> list[Item]:
        """In the order given."""
        wanted = list(keys)
        rows = self.run(
            f"SELECT {_COLUMNS} FROM items i NOT INDEXED"
            f" WHERE key IN (SELECT value FROM json_each(:keys)) AND {VISIBLE}",
            keys=as_json(wanted),
        )
        found = {item.key: item for item in map(self._item, rows)}
        return [found[key] for key in wanted if key in found]

    def by_ids(self, ids: Iterable[str]) -> dict[str, Item]:
        where = "id IN (SELECT value FROM json_each(:ids))"
        return {item.id: item for item in self.select(where, index="items_by_id", ids=as_json(ids))}

    def linking_to(self, item: Item) -> list[Item]:
        rows = self.run("SELECT DISTINCT source FROM item_links WHERE target = :key", key=item.key)
        return self.by_keys(key for (key,) in rows.fetchall())

    def worded_like(self, text: str) -> list[Item]:
        digest = short_hash(normalised(text))
        if not self.place.db.execute("SELECT 1 FROM items WHERE digest = ?", (digest,)).fetchone():
            return []  # far quicker, and the usual case in a large import
        return self.select("digest = :digest", index="items_by_digest", digest=digest)

    def everything(self) -> Iterator[Item]:
        """History too, in the order stored."""
        return self.stream("true", "ORDER BY key")

    def in_file(self, key: str, *, only_confirmed: bool = False) -> list[Item]:
        where = f"active AND {CONFINED} AND file = :file AND i.stated >= :stated"
        return self.select(where, file=key, stated=only_confirmed)

    def doubted_file(self) -> str:
        """The name of a file whose items wait for trust, if there is one."""
        where = f"active AND {CONFINED} AND file != '' AND NOT {STATED}"
        return next((i.file for i in self.select(where, "LIMIT 1", index="items_confined")), "")

    def proposing(self, limit: int) -> list[Item]:
        """Stated items with something that waits for the user's yes."""
        where = f"active AND {PROPOSING} AND {STATED}"
        return self.select(where, "LIMIT :limit", index="items_proposing", limit=limit)

    def pinned(self, limit: int) -> list[Item]:
        """Newest first."""
        where, order = f"active AND pinned AND {STATED}", "ORDER BY updated_at DESC LIMIT :limit"
        return self.by_keys(self.keys(where, order, limit=limit))

    def about(self, paths: Iterable[str], limit: int = 50) -> list[Item]:
        """The items about these files, or about a folder that holds one."""
        places = {
            "/".join(parts[: depth + 1])
            for parts in (path.split("/") for path in paths)
            for depth in range(len(parts))
        }
        return self.select(
            "active AND about != '' AND about IN (SELECT value FROM json_each(:places))",
            f"ORDER BY {STATED} DESC, updated_at DESC LIMIT :limit",
            index="items_about",
            places=as_json(places),
            limit=limit,
        )

    def lengths(self, limit: int) -> list[tuple[int, int]]:
        """The key of each item that is for recall, and the length of its text."""
        query = (
            f"SELECT key, length(text) FROM items i WHERE active AND {VISIBLE}"
            " AND source != 'compile' AND (source != 'offer' OR stated) LIMIT :limit"
        )
        return self.run(query, limit=limit).fetchall()

    def keys_of(self, only: Filter) -> list[int]:
        where, values = condition(only)
        return self.keys(where, **values)

    def hidden_keys(self) -> list[int]:
        """Of the project's items that belong to another agent, session or worktree."""
        rows = self.run(
            "SELECT key FROM items i INDEXED BY items_confined"
            f" WHERE {IN_PROJECT} AND active AND {CONFINED} AND NOT ({ADMITTED})"
        )
        return [key for (key,) in rows]

    def guarding(self, *, trusted_or_not: bool = False) -> list[tuple[str, str, str]]:
        """Each rule in force, with its item's id and the user's words for it."""
        rows = self.run(
            "SELECT guards, id, text, quote FROM items i INDEXED BY items_guarding"
            f" WHERE active AND guards != '[]' AND ({STATED} OR :anyway) AND {VISIBLE}",
            anyway=trusted_or_not,
        )
        return [
            (
                rule,
                id_,
                text
                if not quote or text.rstrip(".").lower() in quote.lower()
                else f"{quote} ({text})",
            )
            for guards, id_, text, quote in rows.fetchall()
            for rule in _strings(guards)
        ]

    def from_message(self, session: str, message: int) -> list[Item]:
        where = "active AND origin_session = :session AND origin_message = :message"
        return self.select(where, session=session, message=message)

    def guarding_files(self) -> list[str]:
        """The names of the Markdown files that hold a rule in force."""
        where = f"active AND guards != '[]' AND file != '' AND {STATED}"
        return sorted({item.file for item in self.select(where, index="items_guarding")})

    def sharing_words(self, text: str, limit: int) -> list[Item]:
        """A plain word search, for when the search index is not worth loading."""
        query = " OR ".join(map(term, query_words(text)))
        rows = self.run(
            "SELECT key FROM item_words CROSS JOIN items i ON key = item_words.rowid"
            f" WHERE item_words MATCH :query AND active AND {VISIBLE} ORDER BY rank LIMIT :limit",
            query=query or '""',
            limit=limit,
        )
        return self.by_keys(key for (key,) in rows.fetchall())

    def containing(self, words: list[str], only: Filter, limit: int) -> list[Item]:
        where, values = condition(only)
        parts = {f"word{number}": word for number, word in enumerate(words)}
        where += "".join(f" AND instr(lower(text), lower(:{name}))" for name in parts)
        rest = "ORDER BY updated_at DESC LIMIT :limit"
        return self.by_keys(self.keys(where, rest, **values, **parts, limit=limit))

    def keys(self, where: str, rest: str = "", **values: Any) -> list[int]:
        rows = self.run(f"SELECT key FROM items i WHERE {where} AND {VISIBLE} {rest}", **values)
        return [key for (key,) in rows]

    def page(self, only: Filter, limit: int, offset: int = 0) -> Page:
        """Newest first."""
        where, values = condition(only)
        keys = self.keys(
            where,
            "ORDER BY updated_at DESC, key DESC LIMIT :limit OFFSET :offset",
            **values,
            limit=max(0, min(limit, MAX_PAGE)),
            offset=max(0, min(offset, MAX_PAGE * 1000)),
        )
        complete = not offset and len(keys) < limit
        return Page(self.by_keys(keys), len(keys) if complete else self.count(only))

    def count(self, only: Filter) -> int:
        where, values = condition(only)
        sql = f"SELECT count(*) FROM items i WHERE {where} AND {VISIBLE}"
        return int(self.run(sql, **values).fetchone()[0])

    def tags(self) -> list[TagCount]:
        rows = self.run(
            "SELECT name, (SELECT count(*) FROM item_tags CROSS JOIN items i ON i.key = item"
            f" WHERE tag = name AND active AND {VISIBLE}) FROM tags WHERE NOT deleted ORDER BY name"
        )
        return [TagCount(*row) for row in rows]

    def tag_names(self) -> list[str]:
        return [
            name for (name,) in self.place.db.execute("SELECT name FROM tags WHERE NOT deleted")
        ]

    def _item(self, row: tuple[Any, ...]) -> Item:
        key, id_, text, scope, stated, tags, links, guards, proposed, would_replace = row[:10]
        about, about_digest, agent, session, file = row[10:15]
        active, created_at, updated_at, used_at, uses, note, trial, catches, caught = row[19:]
        return Item(
            key=key,
            id=id_,
            text=text,
            scope=scope,
            stated=bool(stated),
            tags=_strings(tags),
            links=_links(links),
            guards=_strings(guards),
            proposed_guards=_strings(proposed),
            would_replace=would_replace,
            about=about,
            about_digest=about_digest,
            outdated=bool(about) and self.place.fingerprint(about) != about_digest,
            agent=agent,
            session=session,
            file=file if file.startswith("~") else file.partition(":")[2],
            origin=Origin(*row[15:19]),
            active=bool(active),
            created_at=created_at,
            updated_at=updated_at,
            used_at=used_at,
            uses=uses,
            note=note,
            trial=trial,
            catches=catches,
            caught=_strings(caught),
        )


def condition(only: Filter) -> tuple[str, dict[str, Any]]:
    clauses = {
        "active": not only.superseded,
        "scope = :scope": only.scope,
        "key IN (SELECT item FROM item_tags WHERE tag = :tag)": only.tag,
        STATED if only.stated else f"NOT {STATED}": only.stated is not None,
        "guards != '[]'": only.guarded,
        f"(NOT {STATED} OR {PROPOSING})": only.waiting,
    }
    where = " AND ".join(clause for clause, wanted in clauses.items() if wanted)
    return where or "true", {"scope": only.scope, "tag": only.tag}


def around(view: View, start: list[Item], depth: int, limit: int) -> Neighbourhood:
    """Breadth first, along links in either direction."""
    limit = max(1, min(limit, MAX_NEIGHBOURS))
    found = {item.key: item for item in start}
    frontier = list(found)
    for _ in range(min(depth, MAX_DEPTH)):
        if len(found) > limit:
            break
        rows = view.run(
            f"SELECT target FROM item_links WHERE source {_AMONG}"
            f" UNION SELECT source FROM item_links WHERE target {_AMONG} LIMIT :limit",
            keys=as_json(frontier),
            limit=2 * limit + 1,
        )
        reached = view.by_keys(key for (key,) in rows.fetchall() if key not in found)
        found |= {item.key: item for item in reached}
        frontier = [item.key for item in reached]
    items = list(found.values())[:limit]
    ids = {item.id for item in items}
    edges = [Edge(i.id, link.to, link.type) for i in items for link in i.links if link.to in ids]
    return Neighbourhood(items, edges, len(found) > limit)


def history_of(view: View, item: Item) -> list[Item]:
    rows = view.run(
        "WITH RECURSIVE older(key) AS (SELECT :key UNION SELECT target FROM item_links"
        " JOIN older ON source = key WHERE type = 'supersedes' LIMIT :limit) SELECT key FROM older",
        key=item.key,
        limit=MAX_HISTORY + 1,
    )
    older = view.by_keys(key for (key,) in rows.fetchall() if key != item.key)
    return sorted(older, key=lambda earlier: -earlier.updated_at)
