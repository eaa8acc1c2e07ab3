"""Walks the links around items."""

from kenning.features.memory.storage.view import View, as_json
from kenning.protocol.knowledge import Edge, Item, Neighbourhood

MAX_NEIGHBOURS = 500
MAX_DEPTH = 5
MAX_HISTORY = 100

_AMONG = "IN (SELECT value FROM json_each(:keys))"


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
