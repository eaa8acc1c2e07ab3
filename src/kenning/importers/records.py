"""Plans what goes into the database: conversations and knowledge."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from kenning.app.project import Project
from kenning.config.secrets import has_secret
from kenning.importers.conversation import Conversation
from kenning.importers.plan import Plan
from kenning.importers.reading import open_untouched, tables_of
from kenning.protocol.knowledge import MAX_TEXT_CHARACTERS, Item, Origin
from kenning.protocol.words import counted, shorten
from kenning.store.database import transaction

# The number of entries, whether it has gone on in Kenning, and where it is kept.
_SESSIONS = """
    SELECT session_id, count(*), max(kind = 'setup'), workspace
    FROM entries JOIN sessions ON sessions.id = session_id GROUP BY session_id
"""
_ITEMS = """
    SELECT id, text, agent, stated FROM items WHERE project = '' OR project IN (
        SELECT project || substr(?1, length(path) + 1) FROM project_homes
        WHERE substr(?1 || '/', 1, length(path) + 1) = path || '/')
"""


class Records:
    def __init__(self, plan: Plan, project: Project) -> None:
        self._plan = plan
        self._projects = {project.root: project}

    def conversations(self, root: Path, found: Sequence[Conversation]) -> None:
        """`root` need not exist. One from an earlier import is extended, or given its folder."""
        project = self._project(root if root.is_dir() else self._plan.root)
        stored = {key: rest for key, *rest in _query(project, _SESSIONS)}
        new = []
        for conversation in {c.id: c for c in found if c.entries}.values():
            count, went_on, folder = stored.get(conversation.id, (0, False, root))
            has_moved = root.is_dir() and not Path(folder).is_dir()
            if went_on or (count >= len(conversation.entries) and not has_moved):
                self._plan.have()
            else:
                new.append(conversation)
        if new and not root.is_dir():
            self._plan.note(
                f"{root} is gone, so only `ken session list --all` shows its conversations. "
                f"To move them, run `ken import` in a workspace named {root.name}."
            )
        if new:
            self._plan.add(
                counted(len(new), "conversation"), root, partial(_save, project, root, new)
            )

    def knowledge(self, root: Path, found: Sequence[Item], tags: Sequence[str] = ()) -> None:
        project = self._project(root)
        stored = {row[0]: row[1:] for row in _query(project, _ITEMS, str(root))}
        worded = set(stored.values())
        items = [replace(item, origin=Origin("import")) for item in found if self._fits(item)]
        new = {
            item.id: item
            for item in items
            if item.id not in stored and (item.text, item.agent, item.stated) not in worded
        }
        self._plan.have(len(items) - len(new))
        # A link needs both its ends, and one that is known is merged with itself.
        pairs = [{item.id, link.to} for item in items for link in item.links]
        ends = {key for pair in pairs if not pair.isdisjoint(new) for key in pair} - new.keys()
        linking = [i for i in items if i.id in ends and stored.get(i.id, [i.text])[0] == i.text]
        known_tags = {name for (name,) in _query(project, "SELECT name FROM tags")}
        if new_tags := [tag for tag in tags if tag not in known_tags]:
            self._plan.add(
                counted(len(new_tags), "tag"), root, partial(_add_tags, project, new_tags)
            )
        if new:
            stated = sum(item.stated for item in new.values())
            counts = {
                "stated item": stated,
                "observation": len(new) - stated,
                "link": sum(len(item.links) for item in new.values()),
            }
            what = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
            apply = partial(self._store, project, [*new.values(), *linking])
            self._plan.add(f"knowledge: {what}", root, apply)

    async def close(self) -> None:
        for project in self._projects.values():
            await project.close()

    def reload(self) -> None:
        for project in self._projects.values():
            project.reload()

    def _project(self, root: Path) -> Project:
        if root not in self._projects:
            self._projects[root] = Project(root)
        return self._projects[root]

    def _fits(self, item: Item) -> bool:
        if has_secret(item.text, ()):
            self._plan.leave(f"the item {item.id}", "it seems to hold a key or a password.")
        elif len(item.text) > MAX_TEXT_CHARACTERS:
            why = f"it is over {MAX_TEXT_CHARACTERS:,} characters."
            self._plan.leave(f'the item "{shorten(item.text, 40)}"', why)
        else:
            return bool(item.text.strip())
        return False

    def _store(self, project: Project, items: list[Item]) -> None:
        for problem in project.knowledge.import_items(items).problems:
            self._plan.leave("knowledge", problem)


def _query(project: Project, sql: str, *values: str) -> list[Any]:
    path = project.settings.db_path
    if not tables_of(path) >= {"entries", "items"}:
        return []
    with open_untouched(path) as db:
        return db.execute(sql, values).fetchall()


def _save(project: Project, root: Path, conversations: list[Conversation]) -> None:
    store = project.store
    with transaction(project.db):
        for each in conversations:
            if not store.exists(each.id):
                title = each.title or "Imported conversation"
                store.create(each.id, root, each.agent, title, created_at=each.started_at)
            elif not Path((info := store.find(each.id)).workspace).is_dir():
                store.continue_in(each.id, root, info.agent)
            stored = store.entries(each.id)
            if all(old.entry == new.entry for old, new in zip(stored, each.entries, strict=False)):
                store.extend(each.id, each.entries[len(stored) :], billed=False)


def _add_tags(project: Project, tags: list[str]) -> None:
    for tag in tags:
        project.knowledge.add_tag(tag)
