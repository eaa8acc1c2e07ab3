"""Totals over the session log."""

import sqlite3
from pathlib import Path

from msgspec import Struct

_COUNTED = """
    FROM entries e JOIN sessions s ON s.id = e.session_id
    WHERE e.created_at >= :since AND (:workspace IS NULL OR s.workspace = :workspace)
"""
_DAY = "date(e.created_at + :offset, 'unixepoch')"


class ModelUse(Struct, frozen=True):
    day: str
    model: str
    agent: str
    requests: int
    input_tokens: int  # cached ones included
    output_tokens: int
    cache_read_tokens: int
    cost: float | None  # None where no price is known


class ToolUse(Struct, frozen=True):
    day: str
    model: str
    agent: str
    tool: str
    calls: int


class UsageReport(Struct, frozen=True):
    models: list[ModelUse]
    tools: list[ToolUse]


def usage_report(
    db: sqlite3.Connection, since: float, workspace: Path | None = None, utc_offset: int = 0
) -> UsageReport:
    """By day, model and agent. Days end at midnight, `utc_offset` seconds east of UTC."""
    values = {"since": since, "workspace": workspace and str(workspace), "offset": utc_offset}
    models = db.execute(
        f"SELECT {_DAY}, e.model, s.agent, count(*), sum(e.input_tokens), sum(e.output_tokens),"
        f" sum(e.cache_read_tokens), sum(e.cost) {_COUNTED} AND e.model IS NOT NULL"
        " GROUP BY 1, 2, 3",
        values,
    )
    caller = (
        "SELECT model FROM entries WHERE session_id = e.session_id AND seq < e.seq"
        " AND kind = 'assistant' ORDER BY seq DESC LIMIT 1"
    )
    tools = db.execute(
        f"SELECT {_DAY}, coalesce(({caller}), ''), s.agent, e.tool, count(*) {_COUNTED}"
        " AND e.tool IS NOT NULL GROUP BY 1, 2, 3, 4",
        values,
    )
    return UsageReport([ModelUse(*row) for row in models], [ToolUse(*row) for row in tools])


def recent_workspaces(db: sqlite3.Connection, limit: int = 20) -> list[str]:
    rows = db.execute(
        "SELECT workspace FROM sessions GROUP BY 1 ORDER BY max(updated_at) DESC LIMIT ?", (limit,)
    )
    return [workspace for (workspace,) in rows]
