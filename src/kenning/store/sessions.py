"""The append-only log of every conversation."""

import os
import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from kenning.protocol.entries import Entry, Fork, Logged, SessionInfo, Spend
from kenning.protocol.errors import KenError, UsageError
from kenning.protocol.events import Outcome
from kenning.protocol.messages import Message, Text
from kenning.store.database import scrub, transaction
from kenning.store.words import phrase, segmented, unsegmented

_INFO = """
    SELECT s.id, s.title, s.workspace, s.agent, s.created_at, s.updated_at,
           count(*) FILTER (WHERE e.kind IN ('user', 'assistant')),
           coalesce(sum(e.input_tokens), 0), coalesce(sum(e.output_tokens), 0), sum(e.cost),
           s.worktree
    FROM ({sessions}) s LEFT JOIN entries e ON e.session_id = s.id
    GROUP BY s.id ORDER BY s.updated_at DESC
"""
# A part of a word is not looked for in tools' output, which is most of the text.
_HAS_WORD = """(
    instr(lower(title), lower(?))
    OR id IN (SELECT session_id FROM entries WHERE id IN (SELECT rowid FROM entry_text(?)))
    OR EXISTS (SELECT 1 FROM entries e CROSS JOIN entry_text t ON t.rowid = e.id
               WHERE e.session_id = s.id AND e.kind != 'tool' AND instr(lower(t.text), lower(?)))
)"""
MAX_WORDS = 10


def new_session_id() -> str:
    return os.urandom(6).hex()


class SessionStore:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def create(
        self,
        session_id: str,
        workspace: Path | str,
        agent: str,
        title: str,
        *,
        parent_id: str | None = None,
        created_at: float | None = None,
        worktree: str = "",
    ) -> None:
        now = created_at or time.time()
        self.db.execute(
            "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (session_id, str(workspace), agent, title, parent_id, now, now, worktree),
        )

    def append(self, session_id: str, entry: Entry, *, billed: bool = True) -> Logged:
        """Commits an entry as the session's newest."""
        with transaction(self.db):
            (seq,) = self.db.execute(
                "SELECT coalesce(max(seq), 0) + 1 FROM entries WHERE session_id = ?", (session_id,)
            ).fetchone()
            logged = Logged(seq, time.time(), entry)
            self.extend(session_id, [logged], billed=billed)
        return logged

    def extend(self, session_id: str, entries: Iterable[Logged], *, billed: bool = True) -> None:
        """Commits entries that already have numbers and dates, as forks and imports do."""
        with transaction(self.db):
            for logged in entries:
                self.db.execute(
                    "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (
                        session_id,
                        logged.seq,
                        _kind(logged.entry),
                        logged.created_at,
                        *(_totals(logged.entry) if billed else (None,) * 6),
                        msgspec.json.encode(logged.entry).decode(),
                    ),
                )
                self.db.execute(
                    "UPDATE sessions SET updated_at = max(updated_at, ?) WHERE id = ?",
                    (logged.created_at, session_id),
                )

    def entries(self, session_id: str) -> list[Logged]:
        rows = self.db.execute(
            "SELECT seq, created_at, body FROM entries WHERE session_id = ? ORDER BY seq",
            (session_id,),
        )
        decode = msgspec.json.Decoder(Entry).decode
        try:
            return [Logged(seq, created_at, decode(body)) for seq, created_at, body in rows]
        except msgspec.DecodeError as error:
            raise KenError(
                f"Session {session_id} has a damaged entry ({error}). Other sessions still work."
            ) from error

    def delegate_entries(self, session_id: str) -> list[Logged]:
        """Empty unless it is a delegated task here: an imported log may name any session."""
        query = "SELECT 1 FROM sessions WHERE id = ? AND parent_id IS NOT NULL"
        return self.entries(session_id) if self.db.execute(query, (session_id,)).fetchone() else []

    def exists(self, session_id: str) -> bool:
        return bool(
            self.db.execute("SELECT 1 FROM sessions WHERE id = ?", (session_id,)).fetchone()
        )

    def find(self, id_or_prefix: str) -> SessionInfo:
        found = self._infos(
            "SELECT * FROM sessions WHERE id >= ?1 AND id < ?1 || char(0x10ffff) ORDER BY id LIMIT 5",
            (id_or_prefix,),
        )
        found = [info for info in found if info.id == id_or_prefix] or found
        if not found or not id_or_prefix:
            raise UsageError(f"No session {id_or_prefix!r}. `ken session list` shows their ids.")
        if len(found) > 1:
            ids = ", ".join(info.id for info in found)
            raise UsageError(
                f"{id_or_prefix!r} starts several session ids: {ids}. Give more of it."
            )
        return found[0]

    def recent(
        self, workspace: Path | None = None, agent: str | None = None, limit: int = 50
    ) -> list[SessionInfo]:
        where, values = _filter(workspace, agent)
        return self._infos(
            f"SELECT * FROM sessions s WHERE {where} ORDER BY updated_at DESC LIMIT ?",
            (*values, limit),
        )

    def search(
        self, query: str, workspace: Path | None = None, limit: int = 20
    ) -> list[SessionInfo]:
        """Sessions that have every word of the query, anywhere. Those with all in one place lead."""
        if not query.split():
            return []
        self.index()
        where, values = _filter(workspace, None)
        snippets: dict[str, str] = dict(
            self.db.execute(
                f"SELECT id, title FROM sessions s WHERE {where} AND instr(lower(title), lower(?))"
                " ORDER BY updated_at DESC LIMIT ?",
                (*values, query.strip(), limit),
            )
        )
        match, best = " ".join(map(phrase, query.split())), dict[str, int]()
        for session_id, entry in self.db.execute(
            "SELECT s.id, e.id FROM entry_text"
            " JOIN entries e ON e.id = entry_text.rowid JOIN sessions s ON s.id = e.session_id"
            f" WHERE entry_text MATCH ? AND {where} ORDER BY rank LIMIT ?",
            (match, *values, limit * 50),
        ):
            best.setdefault(session_id, entry)
        for session_id, entry in best.items():
            if len(snippets) < limit and session_id not in snippets:
                snippets[session_id] = self._snippet(match, entry)
        if len(snippets) < limit:
            words = query.split()[:MAX_WORDS]
            for (session_id,) in self.db.execute(
                f"SELECT id FROM sessions s WHERE {where} AND {' AND '.join([_HAS_WORD] * len(words))}"
                " ORDER BY updated_at DESC LIMIT ?",
                (*values, *(form for w in words for form in (w, phrase(w), w)), limit),
            ):
                if len(snippets) < limit:
                    snippets.setdefault(session_id, "")
        return [msgspec.structs.replace(self.find(id_), snippet=s) for id_, s in snippets.items()]

    def index(self) -> None:
        """Adds the messages that are not yet searchable."""
        with transaction(self.db):
            rows = self.db.execute(
                "SELECT id, body FROM entries WHERE +kind IN ('user', 'assistant', 'tool') AND id >"
                " coalesce((SELECT rowid FROM entry_text ORDER BY rowid DESC LIMIT 1), 0)"
            )
            self.db.executemany(
                "INSERT INTO entry_text (rowid, text) VALUES (?, ?)",
                ((id_, segmented(_searchable(body))) for id_, body in rows),
            )

    def rename(self, session_id: str, title: str) -> None:
        self.db.execute("UPDATE sessions SET title = ? WHERE id = ?", (title, session_id))

    def continue_in(self, session_id: str, workspace: Path, agent: str) -> None:
        self.db.execute(
            "UPDATE sessions SET workspace = ?2, agent = ?3 WHERE id = ?1 AND (workspace, agent) != (?2, ?3)",
            (session_id, str(workspace), agent),
        )

    def fork(self, session_id: str, before: int | None = None, workspace: str = "") -> SessionInfo:
        """A copy of a session, or of its entries before a turn, that outlives the original."""
        source, fork_id = self.find(session_id), new_session_id()
        with transaction(self.db):
            self.create(
                fork_id,
                workspace or source.workspace,
                source.agent,
                f"{source.title} (fork)",
                worktree=source.worktree,
            )
            kept = [e for e in self.entries(source.id) if before is None or e.seq < before]
            self.extend(fork_id, kept, billed=False)
            self.append(fork_id, Fork(source.id))
        return self.find(fork_id)

    def in_worktree(self, workspace: Path, name: str) -> list[SessionInfo]:
        """The conversations that work there, or have delegated a task there. Newest first."""
        return self._infos(
            "WITH RECURSIVE above(id, parent) AS ("
            " SELECT id, parent_id FROM sessions WHERE workspace = ? AND worktree = ?"
            " UNION SELECT s.id, s.parent_id FROM sessions s JOIN above ON s.id = above.parent)"
            " SELECT * FROM sessions WHERE id IN (SELECT id FROM above WHERE parent IS NULL)",
            (str(workspace), name),
        )

    def last_outcome(self, session_id: str) -> Outcome | None:
        """None if its last turn is running, or was cut off."""
        row = self.db.execute(
            "SELECT json_extract(body, '$.event.outcome') FROM entries WHERE session_id = ? AND"
            " (kind = 'user' OR kind = 'shown' AND json_extract(body, '$.event.type') = 'turn_ended')"
            " ORDER BY seq DESC LIMIT 1",
            (session_id,),
        ).fetchone()
        return row[0] if row else None

    def family(self, session_id: str) -> list[str]:
        """A session and the tasks delegated from it, at any depth."""
        children = self.db.execute("SELECT id FROM sessions WHERE parent_id = ?", (session_id,))
        return [
            session_id,
            *(id_ for (child,) in children.fetchall() for id_ in self.family(child)),
        ]

    def delete(self, session_id: str) -> None:
        """What it cost still counts in the totals."""
        with transaction(self.db):
            for statement in (
                "INSERT INTO erased_usage SELECT * FROM entry_usage WHERE session_id = ?",
                "DELETE FROM unsent WHERE session_id = ?",
                "DELETE FROM sessions WHERE id = ?",
            ):
                self.db.execute(statement, (session_id,))
        scrub(self.db, "entry_text")

    def user_messages(self, workspace: Path, sessions: int, limit: int) -> list[Message]:
        """Those of the workspace's latest sessions, newest first."""
        rows = self.db.execute(
            "SELECT body FROM entries WHERE id IN ("
            " SELECT id FROM entries WHERE kind = 'user' AND session_id IN ("
            "  SELECT id FROM sessions WHERE workspace = ? AND +parent_id IS NULL"
            "  ORDER BY updated_at DESC LIMIT ?)"
            " ORDER BY id DESC LIMIT ?) "
            "ORDER BY id DESC",
            (str(workspace), sessions, limit),
        )
        return [msgspec.json.decode(body, type=Message) for (body,) in rows]

    def shared_with_forks(self, besides: str) -> dict[str, int]:
        """For each session that others were forked from: the number below which they share turns."""
        query = (
            "SELECT json_extract(body, '$.source'), max(seq) FROM entries"
            " WHERE kind = 'fork' AND session_id != ? GROUP BY 1"
        )
        return dict(self.db.execute(query, (besides,)))

    def _snippet(self, match: str, entry: int) -> str:
        query = "SELECT snippet(entry_text, 0, '', '', '…', 24) FROM entry_text(?) WHERE rowid = ?"
        return " ".join(unsegmented(self.db.execute(query, (match, entry)).fetchone()[0]).split())

    def _infos(self, sessions: str, values: tuple[Any, ...]) -> list[SessionInfo]:
        return [
            SessionInfo(*row) for row in self.db.execute(_INFO.format(sessions=sessions), values)
        ]


def _filter(workspace: Path | None, agent: str | None) -> tuple[str, list[str]]:
    wanted = {"s.workspace = ?": workspace, "s.agent = ?": agent}
    given = {clause: str(value) for clause, value in wanted.items() if value}
    return " AND ".join(["+s.parent_id IS NULL", *given]), list(given.values())


def _kind(entry: Entry) -> str:
    return entry.role if isinstance(entry, Message) else type(entry).__name__.lower()


def _totals(entry: Entry) -> tuple[Any, ...]:
    if isinstance(entry, Message | Spend) and (usage := entry.usage):
        counts = usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cost
        return entry.model, None, *counts
    results = entry.results if isinstance(entry, Message) else []
    return None, results[0].name if results else None, None, None, None, None


def _searchable(body: str) -> str:
    try:
        message = msgspec.json.decode(body, type=Message)
    except msgspec.DecodeError:  # one damaged entry must not stop every later search
        return ""
    texts = [p.text for p in message.parts if isinstance(p, Text) and p.source != "context"]
    texts += [call.arguments for call in message.calls]
    return "\n".join(texts + [result.text for result in message.results])
