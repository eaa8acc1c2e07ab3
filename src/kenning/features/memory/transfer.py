"""Moves items in and out in bulk, as JSON Lines."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from kenning.features.memory.storage import rows
from kenning.features.memory.storage.view import View
from kenning.features.memory.validation import SecretError, checked, confined
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import Imported, Item, Link, Origin, requirements
from kenning.protocol.options import DEFAULT_AGENT
from kenning.protocol.words import nearest, shorten

MAX_IMPORT_BYTES = 200_000_000
_LOCAL_FIELDS = ("key", "outdated", "file", "trial")  # they mean nothing in another database
_FIELDS = [field for field in Item.__struct_fields__ if field not in _LOCAL_FIELDS]


def export_lines(view: View) -> Iterator[bytes]:
    blank = Item(text="")
    for item in view.everything():
        yield (
            msgspec.json.encode(
                {
                    name: getattr(item, name)
                    for name in _FIELDS
                    if name in ("scope", "origin") or getattr(item, name) != getattr(blank, name)
                }
            )
            + b"\n"
        )


def parse_lines(content: bytes, name: str) -> list[Item]:
    if len(content) > MAX_IMPORT_BYTES:
        raise UsageError(f"{name} is over the limit of {MAX_IMPORT_BYTES:,} bytes. Split it.")
    items = []
    for number, line in enumerate(content.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        try:
            if line.strip():
                items.append(_parse_item(msgspec.json.decode(line, type=dict[str, Any])))
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise UsageError(
                f"{name}, line {number}: {error}. Nothing was imported. "
                'Each line is one object in UTF-8, such as {"text": "Use pnpm"}.'
            ) from error
    return items


def _parse_item(given: dict[str, Any]) -> Item:
    required = given.pop("require", None) or []
    required, when = [required] if isinstance(required, str) else required, given.pop("when", "")
    for name in given.keys() - Item.__struct_fields__:
        if meant := "guards" if name == "forbid" else nearest(name, _FIELDS, 0.8):
            raise ValueError(f"`{name}` is not a field. Write `{meant}`")
    fields = {name: value for name, value in given.items() if value is not None and name in _FIELDS}
    links = fields["links"] if isinstance(fields.get("links"), list) else []
    for holder, name in [(fields, "id"), *((link, "to") for link in links)]:
        if isinstance(holder, dict) and type(holder.get(name)) is int:
            holder[name] = str(holder[name])
    item = msgspec.convert(fields, Item)
    item = replace(
        item,
        guards=[*item.guards, *requirements(msgspec.convert(required, list[str]), str(when or ""))],
    )
    return item if "origin" in fields else replace(item, origin=Origin("import"))


def import_items(view: View, items: Iterable[Item]) -> Imported:
    """All or nothing, but for items that hold a secret and links that lead nowhere."""
    place, report = view.place, Imported()
    secrets = place.settings.secrets()
    ready: list[Item] = []
    for number, item in enumerate(items, 1):
        name = f"Item {item.id or number}"
        if item.scope == "session" and not place.state.store.exists(item.session):
            report.problems.append(f"{name}: its session is not here, so it joins the project.")
            item = replace(item, scope="project")
        if item.scope == "agent" and not item.agent:
            item = replace(item, agent=DEFAULT_AGENT)
        try:
            ready.append(checked(place, confined(replace(item, file="", key=0)), secrets))
        except SecretError as error:
            report.problems.append(f"{name} was left out. {error}")
        except UsageError as error:
            raise UsageError(f"{name}: {error} Nothing was imported.") from error
    place.note_first_commit()
    with rows.changing(place):
        stored = [_store(view, item, report) for item in ready]
        by_id = {item.id: now for item, now in zip(ready[::-1], stored[::-1], strict=True)}
        for item, now in zip(ready, stored, strict=True):
            for link in item.links:
                _link(view, now, link, by_id.get(link.to) or view.find(link.to), report)
            if moved := report.ids.get(item.would_replace):
                rows.set_would_replace(place, now.key, moved)
    return report


def _store(view: View, item: Item, report: Imported) -> Item:
    place = view.place
    twins = view.worded_like(item.text)
    if twin := next((known for known in twins if _is_same(known, item)), None):
        report.merged += 1
        merged = replace(
            twin,
            tags=sorted({*twin.tags, *item.tags}),
            guards=list(dict.fromkeys([*twin.guards, *item.guards])),
            stated=twin.stated or item.stated,
        )
        if merged != twin and not twin.file:
            rows.update(place, twin, merged, stated=merged.stated)
    else:
        report.added += 1
    now = twin or rows.insert(place, item)
    if item.id and now.id != item.id:
        report.ids[item.id] = now.id
    return now


def _is_same(known: Item, new: Item) -> bool:
    # An item that was superseded after an earlier import stays so when that import is repeated.
    return (known.active == new.active or known.id == new.id) and all(
        getattr(known, field) == getattr(new, field)
        for field in ("text", "scope", "agent", "session", "about")
    )


def _link(view: View, source: Item, link: Link, target: Item | None, report: Imported) -> None:
    if target is None:
        report.problems.append(f"Item {source.id}: no item {shorten(link.to, 40)!r} to link to.")
        return
    rows.link(view.place, source.key, target.key, link.type)
    replaces = link.type == "supersedes" and source.stated >= target.stated and not target.file
    if replaces and source.key != target.key:
        rows.retire(view.place, target.key)
