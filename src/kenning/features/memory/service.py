"""The knowledge graph of one project: every operation, with its rules."""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from msgspec.structs import replace

from kenning.agent.project_state import ProjectState
from kenning.features.memory import changes, markdown
from kenning.features.memory.checks import in_diff, parse_check
from kenning.features.memory.files import sync
from kenning.features.memory.recall import whole_store
from kenning.features.memory.storage import rows
from kenning.features.memory.storage.place import Place
from kenning.features.memory.storage.view import MAX_NEIGHBOURS, View, around, history_of
from kenning.features.memory.validation import tag_name
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import (
    Added,
    Breach,
    Detail,
    Filter,
    Found,
    Heard,
    Imported,
    Item,
    LinkType,
    Neighbourhood,
    Page,
    Scope,
    TagCount,
    requirements,
)
from kenning.protocol.options import DEFAULT_AGENT
from kenning.protocol.words import did_you_mean

if TYPE_CHECKING:
    from kenning.features.memory.overhearing import Overhearing
    from kenning.features.memory.search import Searcher
    from kenning.protocol.events import CommandOutput, Emit

EVERYTHING = Filter()


def _ignore(_: object) -> None:
    pass


MAX_FILES_TRIED = 10_000  # against a glob, while the user waits


class Knowledge:
    """Only the user changes what is stated. A caller that speaks for a model adds observations.

    Any thread may call it. From an event loop, run `search`, `embed_backlog` and `import_items`
    in a thread. Bad input, such as an unknown id, raises UsageError.
    """

    def __init__(self, project: ProjectState, *, guest: str = "") -> None:
        self.place = Place(project)
        self._project, self._guest = project, guest

    def for_guest(self, name: str) -> "Knowledge":
        """For another assistant: it sees nothing of one agent or session, and is not the user."""
        return Knowledge(self._project, guest=name)

    @property
    def view(self) -> View:
        """With the Markdown files as they are now."""
        sync(self.place)
        return View(self.place, "", ()) if self._guest else View(self.place)

    def require_user(self) -> None:
        if self._guest:
            raise UsageError("Only the user can do this, with `ken memory`.")
        self._project.caller.require_user("change stated knowledge")

    @cached_property
    def searcher(self) -> "Searcher":
        from kenning.features.memory.search import Searcher

        return Searcher(self.place)

    def file_problems(self) -> list[str]:
        return sync(self.place)

    def get(self, item_id: str) -> Item:
        return self.view.require(item_id)

    def table(self, items: list[Item]) -> "CommandOutput":
        from kenning.features.memory import showing

        return showing.table(View(self.place), items)

    def describe(self, item_id: str) -> str:
        from kenning.features.memory import showing

        return showing.described(View(self.place), self.detail(item_id))

    def lookalikes(self, item: Item) -> list[Item]:
        from kenning.features.memory.learning import lookalikes

        return lookalikes(self.view, item)

    def owner(self, scope: Scope | None, agent: str | None, session: str | None) -> dict[str, Any]:
        """The scope follows from an agent or a session, and each of those from its scope."""
        implied = "session" if session else "agent" if agent else None
        if (agent and session) or (scope and implied and scope != implied):
            raise UsageError("--agent goes with --scope agent, and --session with --scope session.")
        store = self._project.store
        if session:
            session = store.find(session).id
        elif scope == "session":
            session = next((info.id for info in store.recent(self.place.root, limit=1)), "")
        agent = agent or (DEFAULT_AGENT if scope == "agent" else None)
        return {"scope": scope or implied, "agent": agent, "session": session}

    def detail(self, item_id: str) -> Detail:
        view = self.view
        item = view.require(item_id)
        return Detail(item, history_of(view, item), around(view, [item], 1, 100))

    def page(self, only: Filter = EVERYTHING, limit: int = 50, offset: int = 0) -> Page:
        """Newest first."""
        return self.view.page(only, limit, offset)

    def review_queue(self, limit: int = 50) -> Page:
        """Observations, and items with a guard or a replacement that waits for the user."""
        return self.page(Filter(waiting=True), limit)

    def search(
        self,
        query: str,
        only: Filter = EVERYTHING,
        limit: int = 10,
        *,
        view: View | None = None,
        passages: Sequence[str] = (),
        patience: float = 0.3,
        emit: "Emit" = _ignore,
    ) -> Found:
        """Best first. `patience` is the seconds to spend on items that are not yet embedded."""
        return self.searcher.search(view or self.view, query, passages, only, limit, patience, emit)

    def containing(self, words: str, only: Filter, limit: int) -> list[Item]:
        """Newest first, those whose text has each of the words, if only as a part of another."""
        return self.view.containing(words.split()[:10], only, limit)

    def embed_backlog(self, seconds: float, emit: "Emit" = _ignore) -> int:
        """Returns how many items are left. Raises KenError if the model cannot be had."""
        sync(self.place)
        return self.searcher.embed_backlog(seconds, emit)

    def needs_search(self) -> bool:
        """Whether there is more than can be sent whole with a message."""
        return whole_store(self.view, self.place.settings.config.memory.recall_tokens) is None

    def around_item(self, item_id: str, depth: int = 2, limit: int = 100) -> Neighbourhood:
        view = self.view
        return around(view, [view.require(item_id)], depth, limit)

    def around_tag(self, tag: str, depth: int = 1, limit: int = 100) -> Neighbourhood:
        view, limit = self.view, min(limit, MAX_NEIGHBOURS)
        return around(view, view.page(Filter(tag=tag), limit + 1).items, depth, limit)

    def add(self, item: Item, replaces: str = "") -> Added:
        """Merges with a duplicate. An observation only proposes its guards and its replacement."""
        view = self.view
        if item.stated:
            self.require_user()
            rows.add_tags(self.place, [tag_name(tag) for tag in item.tags])
        return changes.add(view, item, replaces)

    def edit(self, item_id: str, **given: Any) -> Item:
        """Sets the fields that are not None. New text is the user's word; the old is history."""
        view = self._users_view
        old = view.require(item_id)
        given = {name: value for name, value in given.items() if value is not None}
        new = replace(old, **given)
        rows.add_tags(self.place, [tag_name(tag) for tag in given.get("tags", ())])
        if "guards" in given:
            new = replace(new, proposed_guards=[])
        if "about" in given:  # naming the file again says that the item holds for it as it is now
            new = replace(new, about_digest="")
        return changes.edit(view, old, new)

    def forget(self, item_id: str) -> Item:
        """Erases it with its history."""
        view = self.view
        item = view.require(item_id)
        if self._guest and (item.stated or item.origin.source != self._guest):
            raise UsageError(f"Only the user can remove this item: ken memory forget {item.id}")
        if item.stated or item.file:
            self.require_user()
        changes.forget(view, item)
        return item

    def review(self, item_id: str, *, agrees: bool, everywhere: bool = False) -> Item | None:
        """Settles what waits for review. An observation that the user rejects is forgotten."""
        self.require_user()
        if agrees and everywhere:
            return self.confirm(self.edit(item_id, scope="user").id)
        if agrees or self.get(item_id).stated:
            return (self.confirm if agrees else self.decline)(item_id)
        self.forget(item_id)
        return None

    def confirm(self, item_id: str) -> Item:
        """States an observation, and puts what an item proposes into effect."""
        view = self._users_view
        return changes.confirm(view, view.require(item_id))

    def decline(self, item_id: str) -> Item:
        """Drops what an item proposes, and keeps the item."""
        view = self._users_view
        return changes.decline(view, view.require(item_id))

    def share(self, item_id: str) -> Item:
        """Moves it into .agents/knowledge.md, or its agent's memory.md."""
        view = self._users_view
        return changes.share(view, view.require(item_id))

    def link(self, source: str, target: str, kind: LinkType = "relates_to") -> None:
        """`supersedes` also retires the target, until the link is removed."""
        view = self._users_view
        changes.link(view, view.require(source), view.require(target), kind)

    def unlink(self, source: str, target: str, kind: LinkType | None = None) -> None:
        view = self._users_view
        changes.unlink(view, view.require(source), view.require(target), kind)

    def has_checks(self) -> bool:
        return bool(self.view.guarding(trusted_or_not=True))

    def check_diff(self, revision: str | None, *, staged: bool) -> list[Breach] | None:
        """What a diff breaks, or None if there is no diff. A required command is not looked at."""
        view = replace(self.view, agent="", sessions=())
        breaches = in_diff(view, revision, staged=staged)
        for item, its in groupby(breaches or [], lambda breach: breach.item):
            for breach in islice(its, rows.MAX_CAUGHT_KEPT):
                rows.count_catch(view, item, f"{breach.place}: {breach.detail}", once=True)
        return breaches

    def propose_checks(self, files: Sequence[Path], emit: "Emit") -> AsyncIterator[Item]:
        from kenning.features.memory.compiling import propose_checks

        return propose_checks(self._users_view, files, emit)

    def answer_hook(self, event: dict[str, Any], here: Path) -> dict[str, Any]:
        """For an event of Claude Code's or Codex's, from the folder `here`."""
        from kenning.features.memory.guests.events import answer

        return answer(self.place, event, here)

    def not_yet_judged(self, messages: Sequence[Heard]) -> list[Heard]:
        from kenning.features.memory.overhearing import not_yet_judged

        return not_yet_judged(self.view, messages)

    def overhearing(self, model: str | None) -> "Overhearing":
        from kenning.features.memory.overhearing import Overhearing

        return Overhearing(replace(self._users_view, agent="", sessions=()), model)

    def rules(
        self, old: Sequence[str], forbid: Sequence[str], require: Sequence[str], when: str | None
    ) -> list[str]:
        """An item's guards with these added. `when` alone goes with what is required already."""
        checks = [parse_check(rule) for rule in [*old, *forbid]]
        if when is not None and not require:
            if not any(check.is_required for check in checks):
                raise UsageError("--when goes with --require.")
            checks = [replace(c, glob=when) if c.is_required else c for c in checks]
        return [*map(str, checks), *requirements(require, when or "")]

    def idle_globs(self, item: Item) -> list[str]:
        """Those of its checks that fit no file. A slip there would leave the rule unchecked."""
        from kenning.workspace.ripgrep import walk_files

        root, checks = self.place.root, [c for c in map(parse_check, item.guards) if c.glob]
        names = list(islice(walk_files(root), MAX_FILES_TRIED)) if checks else []
        if len(names) == MAX_FILES_TRIED:
            return []
        return [c.glob for c in checks if not any(c.applies_to(name, root) for name in names)]

    def tags(self) -> list[TagCount]:
        return self.view.tags()

    def add_tag(self, name: str) -> str:
        self.require_user()
        rows.add_tags(self.place, [name := tag_name(name)])
        return name

    def delete_tag(self, name: str) -> None:
        """From every item of every project. Only the user brings it back."""
        name, known = tag_name(name), self._users_view.tag_names()
        if name not in known:
            raise UsageError(f"There is no tag {name!r}.{did_you_mean(name, known)}")
        with rows.changing(self.place):
            rows.delete_tag(self.place, name)

    def import_items(self, items: Iterable[Item]) -> Imported:
        """Keeps ids where they are free, and dates. Only exact duplicates merge."""
        from kenning.features.memory.transfer import import_items

        self.require_user()
        return import_items(self.view, items)

    def import_file(self, file: BinaryIO) -> Imported:
        from kenning.features.memory.transfer import MAX_IMPORT_BYTES, parse_lines

        return self.import_items(parse_lines(file.read(MAX_IMPORT_BYTES + 1), file.name))

    def export_lines(self) -> Iterator[bytes]:
        from kenning.features.memory.transfer import export_lines

        return export_lines(self.view)

    def erase(self, session_id: str) -> None:
        rows.erase_session(self.place, session_id)

    @property
    def _users_view(self) -> View:
        self.require_user()
        return self.view


def texts_in(content: str) -> set[str]:
    """Of the items in a knowledge file."""
    return {block.text for block in markdown.parse(content.splitlines(keepends=True))}
