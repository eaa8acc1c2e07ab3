"""The knowledge graph of one project, as front ends, importers and tools use it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kenning.features.memory import changes, transfer
from kenning.features.memory import pending as unsorted
from kenning.features.memory.checking import tag_name
from kenning.features.memory.storage import neighbours, rows
from kenning.features.memory.storage.place import Place
from kenning.features.memory.storage.view import View
from kenning.features.memory.syncing import sync
from kenning.protocol.errors import UsageError
from kenning.protocol.events import Emit
from kenning.protocol.knowledge import (
    Added,
    Detail,
    Filter,
    Found,
    Imported,
    Item,
    LinkType,
    Neighbourhood,
    Page,
    Scope,
    TagCount,
)
from kenning.protocol.words import did_you_mean

if TYPE_CHECKING:
    from kenning.features.memory.search import Searcher

EVERYTHING = Filter()


def _ignore(_: object) -> None:
    pass


class Knowledge:
    """Acts with the user's authority: a caller that speaks for a model passes `stated=False`.

    Any thread may call it. From an event loop, run `search`, `embed_backlog` and `import_items`
    in a thread. Bad input, such as an unknown id, raises UsageError.
    """

    def __init__(self, place: Place) -> None:
        self.place = place

    @property
    def view(self) -> View:
        """Of the whole project, with the Markdown files as they are now."""
        sync(self.place)
        return View(self.place)

    @cached_property
    def searcher(self) -> "Searcher":
        from kenning.features.memory.search import Searcher

        return Searcher(self.place)

    def file_problems(self) -> list[str]:
        return sync(self.place)

    def get(self, item_id: str) -> Item:
        return self.view.require(item_id)

    def detail(self, item_id: str) -> Detail:
        view = self.view
        item = view.require(item_id)
        return Detail(
            item, neighbours.history_of(view, item), neighbours.around(view, [item], 1, 100)
        )

    def page(self, only: Filter = EVERYTHING, limit: int = 50, offset: int = 0) -> Page:
        """Newest first."""
        return self.view.page(only, limit, offset)

    def review_queue(self, limit: int = 50, offset: int = 0) -> Page:
        """Observations, and items with a guard or a replacement that waits for the user."""
        return self.page(Filter(waiting=True), limit, offset)

    def unsorted(self) -> list[Item]:
        """Corrections that wait for extraction, as they were typed."""
        return unsorted.unsorted_items(self.place)

    def search(
        self,
        query: str,
        only: Filter = EVERYTHING,
        limit: int = 10,
        *,
        view: View | None = None,
        patience: float = 0.3,
        emit: Emit = _ignore,
    ) -> Found:
        """Best first. `patience` is the seconds to spend on items that are not yet embedded."""
        return self.searcher.search(view or self.view, query, only, limit, patience, emit)

    def embed_backlog(self, seconds: float, emit: Emit = _ignore) -> int:
        """Returns how many items are left. Raises KenError if the model cannot be had."""
        sync(self.place)
        return self.searcher.embed_backlog(seconds, emit)

    def around_item(self, item_id: str, depth: int = 2, limit: int = 100) -> Neighbourhood:
        view = self.view
        return neighbours.around(view, [view.require(item_id)], depth, limit)

    def around_tag(self, tag: str, depth: int = 1, limit: int = 100) -> Neighbourhood:
        view, limit = self.view, min(limit, neighbours.MAX_NEIGHBOURS)
        return neighbours.around(view, view.page(Filter(tag=tag), limit + 1).items, depth, limit)

    def add(self, item: Item, replaces: str = "") -> Added:
        """Merges with a duplicate. An observation only proposes its guards and its replacement."""
        view = self.view
        if item.stated:
            rows.add_tags(self.place, [tag_name(tag) for tag in item.tags])
        return changes.add(view, item, replaces)

    def edit(
        self,
        item_id: str,
        *,
        text: str | None = None,
        scope: Scope | None = None,
        tags: Sequence[str] | None = None,
        guards: Sequence[str] | None = None,
        about: str | None = None,
        agent: str | None = None,
        session: str | None = None,
    ) -> Item:
        """Changes what is given. New text is the user's word, and the old goes into the history."""
        view = self.view
        old = view.require(item_id)
        given = {"text": text, "scope": scope, "about": about, "agent": agent, "session": session}
        new = replace(old, **{name: value for name, value in given.items() if value is not None})
        if tags is not None:
            rows.add_tags(self.place, [tag_name(tag) for tag in tags])
            new = replace(new, tags=list(tags))
        if guards is not None:
            new = replace(new, guards=list(guards), proposed_guards=[])
        if about is not None:  # naming the file again says that the item holds for it as it is now
            new = replace(new, about_digest="")
        return changes.edit(view, old, new)

    def forget(self, item_id: str) -> Item:
        """Also takes the id of a correction that waits for extraction."""
        view = self.view
        if not view.find(item_id) and (typed := unsorted.drop(self.place, item_id)):
            return typed
        changes.forget(view, item := view.require(item_id))
        return item

    def confirm(self, item_id: str) -> Item:
        """States an observation, and puts what an item proposes into effect."""
        view = self.view
        return changes.confirm(view, view.require(item_id))

    def decline(self, item_id: str) -> Item:
        """Drops what an item proposes, and keeps the item."""
        view = self.view
        return changes.decline(view, view.require(item_id))

    def share(self, item_id: str) -> Item:
        """Moves it into .agents/knowledge.md, or its agent's memory.md."""
        view = self.view
        return changes.share(view, view.require(item_id))

    def link(self, source: str, target: str, kind: LinkType = "relates_to") -> None:
        """`supersedes` also retires the target."""
        view = self.view
        changes.link(view, view.require(source), view.require(target), kind)

    def unlink(self, source: str, target: str, kind: LinkType | None = None) -> None:
        view = self.view
        changes.unlink(view, view.require(source), view.require(target), kind)

    def tags(self) -> list[TagCount]:
        return self.view.tags()

    def add_tag(self, name: str) -> str:
        rows.add_tags(self.place, [name := tag_name(name)])
        return name

    def delete_tag(self, name: str) -> None:
        """From every item of every project. Only the user brings it back."""
        name, known = tag_name(name), self.view.tag_names()
        if name not in known:
            raise UsageError(f"There is no tag {name!r}.{did_you_mean(name, known)}")
        with rows.changing(self.place):
            rows.delete_tag(self.place, name)

    def import_items(self, items: Iterable[Item]) -> Imported:
        """Keeps ids where they are free, and dates. Only exact duplicates merge."""
        return transfer.import_items(self.view, items)

    def export_lines(self) -> Iterator[bytes]:
        return transfer.export_lines(self.view)
