"""Reads and writes the Markdown files, which are the truth about their items."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from kenning.config.files import MAX_FILE_BYTES, broken, read_text
from kenning.features.memory import markdown
from kenning.features.memory.storage import retractions, rows
from kenning.features.memory.storage.place import KnowledgeFile, Place
from kenning.features.memory.storage.view import View, as_json
from kenning.features.memory.validation import checked
from kenning.protocol.errors import ToolError, UsageError
from kenning.protocol.knowledge import Item, Origin
from kenning.protocol.words import valid_unicode
from kenning.store.words import short_hash
from kenning.workspace.encodings import UTF_8, as_utf8, from_utf8
from kenning.workspace.textfiles import decode, encode, write_all

MAX_ITEMS = 5000  # in one file
_HEADER = "# Knowledge\n\n"
# With one line an item, keeping the lines of both sides is the right way to merge.
_MERGING = "knowledge.md merge=union\nmemory.md merge=union\n"


def write_item(place: Place, name: str, item_id: str, item: Item | None) -> None:
    """Replaces, appends or removes one item, and leaves every other byte of the file alone."""
    file = place.files[name]
    path = file.path.resolve()
    if not place.may_use(file):
        raise UsageError(f"{name} links outside the workspace, or to no Markdown. Make it a file.")
    is_new = not path.exists()
    content, encoding = (_HEADER, UTF_8) if is_new else _text_of(path)
    mark = "\ufeff" if content.startswith("\ufeff") else ""
    lines = _lines(content.removeprefix(mark))
    ending = "\r\n" if "\r\n" in content else "\n"
    written = [markdown.render(item).replace("\n", ending)] if item else []
    if block := _block_of(markdown.parse(lines), View(place).require(item_id), name):
        lines[block.first : block.end] = written
    else:
        is_open = lines and not lines[-1].endswith(("\n", "\r"))
        lines += [ending, *written] if is_open else written
    content = "".join(lines)
    if item and item.text not in (block.text for block in markdown.parse(_lines(content))):
        raise UsageError(f"{name} ends inside a comment or a code block. Close that first.")
    try:
        contents = {path: from_utf8(encode(mark + content), encoding)}
    except ToolError as error:
        raise UsageError(
            f"{name} is in {encoding}, and cannot hold this. Save it as UTF-8."
        ) from error
    if len(contents[path]) > MAX_FILE_BYTES:
        raise UsageError(f"{name} would pass its limit of {MAX_FILE_BYTES:,} bytes. Shorten it.")
    attributes = place.root / ".agents" / ".gitattributes"
    if file.project and item and not os.path.lexists(attributes):
        contents[attributes] = _MERGING.encode()
    write_all(contents)
    # Even if the file is gone again by the next look, that is a change.
    rows.set_stamp(place, file, "written", [])


def _text_of(path: Path) -> tuple[str, str]:
    """With its encoding. A stray byte must not turn the file's guards off."""
    read_text(path, "replace")  # refuses a file that is too large, or cannot be read
    content, encoding = as_utf8(path.read_bytes())
    return decode(content), encoding


def _block_of(blocks: list[markdown.Block], item: Item, name: str) -> markdown.Block | None:
    """The item's lines in a file, found by text and id. Ids alone may clash."""
    alike = [block for block in blocks if block.text == item.text]
    own = (block for block in alike if block.value("id") == item.id)
    return next(own, None) or (alike[0] if alike and item.file == name else None)


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def _identified(blocks: list[markdown.Block]) -> Iterator[tuple[str, markdown.Block]]:
    """Each block with an id. One that has none, or a doubled one, gets a hash of its text."""
    taken: set[str] = set()
    for block in blocks:
        free = [
            id_
            for id_ in (block.value("id"), short_hash(block.text, 4))
            if id_ and id_ not in taken
        ]
        if free:
            taken.add(free[0])
            yield free[0], block


def index_file(place: Place, file: KnowledgeFile) -> list[str]:
    problems: list[str] = []
    with rows.changing(place):
        stamp = place.stamp(file)
        confirmed = View(place).in_file(file.key, only_confirmed=True)
        rows.vouch(place, file, map(_digest, confirmed))
        try:
            _store(place, file, _read(place, file, problems) if stamp else [])
        except UsageError as error:  # what it held stays in force until it can be read again
            problems.append(str(error))
        rows.set_stamp(place, file, stamp, problems[:10])
    return problems[:10]


def _digest(item: Item) -> str:
    return short_hash(as_json([item.file, item.text, item.guards, item.about]), 16)


def _read(place: Place, file: KnowledgeFile, problems: list[str]) -> list[Item]:
    items, secrets = [], place.settings.secrets()
    tags = set(View(place).tag_names())
    vouched = rows.vouched(place, file)
    blocks = markdown.parse(_lines(valid_unicode(_text_of(file.path)[0]).removeprefix("\ufeff")))
    if len(blocks) > MAX_ITEMS:
        raise broken(file.path, None, f"over the limit of {MAX_ITEMS:,} items. Shorten it.")
    for item_id, block in _identified(blocks):
        causes = markdown.misspelt_fields(block)
        item = markdown.as_item(block)
        section = block.heading.lower().replace(" ", "-")
        item = replace(
            item,
            id=item_id,
            scope=file.scope,
            agent=file.agent,
            file=file.name,
            tags=[*item.tags, *tags & {section, section.removesuffix("s")}],
            origin=Origin("file"),
        )
        try:
            # A missing digest is filled in once the item is known to be new.
            item = replace(checked(place, item, secrets), about_digest=item.about_digest)
            items.append(replace(item, stated=_digest(item) in vouched))
        except UsageError as error:
            causes.append(f"left out. {error}")
        problems += [str(broken(file.path, block.first + 1, cause)) for cause in causes]
    return items


def _store(place: Place, file: KnowledgeFile, items: list[Item]) -> None:
    old = {item.id: item for item in View(place).in_file(file.key)}
    by_text = {item.text: item.id for item in old.values()}
    unchanged = {item.id: old.pop(by_text.get(item.text, ""), None) for item in items}
    keys = {
        item.id: _store_one(place, unchanged[item.id] or old.pop(item.id, None), item)
        for item in items
    }
    for item in old.values():
        retractions.record(place, item)
    rows.delete(place, [item.key for item in old.values()])
    # The file decides the links among its own items. Those to other items are the user's own.
    rows.unlink_among(place, keys.values())
    for item in items:
        for link in item.links:
            if link.to in keys:
                rows.link(place, keys[item.id], keys[link.to], link.type)


def _store_one(place: Place, before: Item | None, item: Item) -> int:
    same = before and (before.text, before.guards, before.about) == (
        item.text,
        item.guards,
        item.about,
    )
    seen = before.about_digest if before and same else item.about and place.fingerprint(item.about)
    item = replace(item, about_digest=item.about_digest or seen)
    if before is None:
        return rows.insert(place, item).key
    after = replace(before, tags=item.tags, about_digest=item.about_digest)
    if not same:
        after = replace(after, text=item.text, guards=item.guards, about=item.about)
        after = replace(after, origin=item.origin, updated_at=time.time())
    if after != before:
        rows.update(place, before, after, stated=None if same else item.stated)
    return before.key


def sync(place: Place) -> list[str]:
    """Indexes the files that have changed. Returns what is wrong in any of them."""
    known = rows.stamps(place)
    found: list[str] = []
    for file in place.files.values():
        stamp, problems = known.get(file.key, ("", []))
        if stamp == place.stamp(file):
            found += problems
        else:
            found += index_file(place, file)
    return found
