"""What it means to add, change, replace, confirm, share or forget an item."""

import time

from msgspec.structs import replace

from kenning.features.memory import files
from kenning.features.memory.storage import retractions, rows
from kenning.features.memory.storage.place import SHARED_FILE
from kenning.features.memory.storage.view import View, history_of
from kenning.features.memory.validation import check_owner, checked, confined
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import EVERYWHERE, Added, Item, LinkType, Origin
from kenning.store.database import scrub


def add(view: View, draft: Item, replaces: str = "", *, only_propose: bool = False) -> Added:
    """With `only_propose`, the replacement waits for the user."""
    place = view.place
    item = checked(place, confined(draft), place.settings.secrets())
    check_owner(place, item)
    place.note_first_commit()
    with rows.changing(place):
        old = view.require(replaces) if replaces else None
        targets = [(view.require(link.to), link.type) for link in item.links]
        twin = next((t for t in view.worded_like(item.text) if _covers(view, t, item)), None)
        stored = merge(view, twin, item) if twin else rows.insert(place, replace(item, file=""))
        replaced = None
        if old and old.key != stored.key and old.active:
            if only_propose or (not item.stated and (old.stated or old.file)):
                propose_replacement(view, stored, old)
            else:
                supersede(view, stored, replaced := old, item.created_at)
        for target, kind in targets:
            rows.link(place, stored.key, target.key, kind)
        if not stored.stated:
            rows.prune(place, keep=stored.key)
        return Added(view.require(stored.id), twin is not None, replaced)


def _covers(view: View, known: Item, new: Item) -> bool:
    """Whether all who would see the new item see the known one, or will once they are merged."""
    if not known.active or known.about != new.about:
        return False
    if (known.scope, known.agent, known.session) == (new.scope, new.agent, new.session):
        return True
    if known.agent or known.session:
        return False
    if new.agent or new.session:  # a statement for a few must not confirm what all would see
        return (
            known.stated
            and not new.guards
            and rows.project_of(view.place, known) in ("", rows.project_of(view.place, new))
        )
    return not known.file or not rows.project_of(view.place, known)


def merge(view: View, known: Item, new: Item) -> Item:
    """Merges a duplicate into an item. An observation only proposes; a statement confirms."""
    if known.stated and not new.stated:
        new = replace(
            known,
            proposed_guards=new.proposed_guards,
            trial=new.trial,
            created_at=known.updated_at,
            stated=False,
        )
    widens = new.stated and new.scope in EVERYWHERE and known.scope == "project"
    guards = list(dict.fromkeys([*known.guards, *new.guards]))
    proposed = dict.fromkeys([*known.proposed_guards, *new.proposed_guards])
    merged = replace(
        known,
        scope=new.scope if widens else known.scope,
        stated=known.stated or new.stated,
        tags=sorted({*known.tags, *new.tags}),
        guards=guards,
        proposed_guards=[rule for rule in proposed if rule not in guards],
        note=known.note or (new.note if new.stated else ""),
        trial=new.trial or known.trial,
        about_digest=new.about_digest or known.about_digest,
        origin=known.origin if known.stated or not new.stated else new.origin,
        updated_at=max(known.updated_at, new.created_at or time.time()),
    )
    if known.file and new.origin.source != "user":  # only the user's request writes to a file
        merged = replace(merged, tags=known.tags, about_digest=known.about_digest)
    return save(view, known, merged, stated=new.stated or None)


def edit(view: View, old: Item, new: Item, *, by_user: bool = True) -> Item:
    place = view.place
    if not old.active:
        raise UsageError(f"{old.id} is superseded, so it is only history. Add a new item.")
    if old.file and (new.scope, new.agent) != (old.scope, old.agent):
        raise UsageError(f"{old.id} has its scope from {old.file}. Forget it, and add it anew.")
    reworded = new.text.strip() != old.text
    if reworded or new.about != old.about:
        new = replace(new, about_digest="")
    if reworded and by_user:
        new = replace(new, stated=True, origin=Origin(), note="")
    elif by_user and not old.file and confined(new) != new:  # only a statement can be so
        new = replace(new, stated=True)
    new = checked(place, new if old.file else confined(new), place.settings.secrets())
    if (new.scope, new.agent, new.session) != (old.scope, old.agent, old.session):
        check_owner(place, new)
    with rows.changing(place):
        if reworded:
            retractions.record(place, old)
        new = replace(new, updated_at=time.time())
        return save(
            view, old, new, stated=new.stated if reworded or new.stated > old.stated else None
        )


def save(view: View, old: Item, new: Item, *, stated: bool | None = None) -> Item:
    place = view.place
    if not rows.is_free(place, new):
        raise UsageError(f"Another project has an item {new.id}. Add this text as a new item.")
    shown = (new.text, new.tags, new.guards, new.about, new.about_digest, new.file)
    if shown != (old.text, old.tags, old.guards, old.about, old.about_digest, old.file):
        _write_through(view, new)
    rows.update(place, old, new, stated=stated)
    return View(place).require(new.id)


def _write_through(view: View, item: Item) -> None:
    if item.file:
        beside = view.by_ids(link.to for link in item.links)
        links = [
            link
            for link in item.links
            if link.to in beside and beside[link.to].active and beside[link.to].file == item.file
        ]
        files.write_item(view.place, item.file, item.id, replace(item, links=links))


def supersede(view: View, new: Item, old: Item, at: float = 0) -> None:
    place = view.place
    retractions.record(place, old, at)
    rows.unlink(place, new.key, old.key, "contradicts")
    rows.link(place, new.key, old.key, "supersedes")
    if old.file:
        files.write_item(place, old.file, old.id, None)
    rows.update(place, old, replace(old, active=False, file=""), stated=old.stated)


def propose_replacement(view: View, new: Item, old: Item) -> None:
    rows.link(view.place, new.key, old.key, "contradicts")
    rows.update(view.place, new, replace(new, would_replace=old.id))


def confirm(view: View, item: Item) -> Item:
    with rows.changing(view.place):
        old = view.find(item.would_replace) if item.would_replace else None
        guards = list(dict.fromkeys([*item.guards, *item.proposed_guards]))
        agreed = replace(item, stated=True, guards=guards, proposed_guards=[], would_replace="")
        if item.outdated and not item.file:  # the user has just said that it holds
            agreed = replace(agreed, about_digest=view.place.fingerprint(item.about))
        item = save(view, item, agreed, stated=True)
        if old and old.active:
            supersede(view, item, old)
        return view.require(item.id)


def decline(view: View, item: Item) -> Item:
    with rows.changing(view.place):
        for rule in item.proposed_guards:
            retractions.record_declined(view.place, rule)
        return save(view, item, replace(item, proposed_guards=[], would_replace=""))


def forget(view: View, item: Item) -> None:
    """Erases an item and its history."""
    with rows.changing(view.place):
        if item.file and item.active:
            files.write_item(view.place, item.file, item.id, None)
        retractions.record(view.place, item)
        older = [earlier.key for earlier in history_of(view, item) if not earlier.active]
        rows.delete(view.place, [item.key, *older])
    scrub(view.place.db, "item_words")


def share(view: View, item: Item) -> Item:
    place = view.place
    if not (item.stated and item.active):
        raise UsageError(
            f"Only a current, stated item can be shared. `ken memory review {item.id} --confirm` states an observation."
        )
    own = (file for file in place.files.values() if item.agent and file.agent == item.agent)
    file = next(own, None) or place.files.get(SHARED_FILE)
    if file is None:
        raise UsageError("The home folder is not a project. Share the item from inside one.")
    with rows.changing(place):
        if item.file and item.file != file.name:
            files.write_item(place, item.file, item.id, None)
        moved = replace(item, file=file.name, scope=file.scope, agent=file.agent, session="")
        shared = save(view, item, moved, stated=True)
        # The file now decides the links between this item and its others, so it must hold them.
        for source in view.linking_to(shared):
            if source.file == shared.file:
                _write_through(view, source)
        return shared


def link(view: View, source: Item, target: Item, kind: LinkType) -> None:
    if source.key == target.key:
        raise UsageError("An item cannot be linked to itself.")
    if (
        kind == "supersedes"
        and target.active
        and not (source.active and source.stated >= target.stated)
    ):
        raise UsageError(
            f"{source.id} cannot supersede {target.id} unless it is current and stated."
        )
    with rows.changing(view.place):
        if kind == "supersedes" and target.active:
            supersede(view, source, target)
        rows.link(view.place, source.key, target.key, kind)
        if source.file and source.file == target.file:
            _write_through(view, view.require(source.id))


def unlink(view: View, source: Item, target: Item, kind: LinkType | None) -> None:
    def is_superseded() -> bool:
        links = (link for one in view.linking_to(target) for link in one.links)
        return any(link.to == target.id and link.type == "supersedes" for link in links)

    with rows.changing(view.place):
        was_superseded = is_superseded()
        if not rows.unlink(view.place, source.key, target.key, kind):
            raise UsageError(f"There is no such link from {source.id} to {target.id}.")
        if was_superseded and not is_superseded():
            retractions.withdraw(view.place, target)
            rows.update(view.place, target, replace(target, active=True, updated_at=time.time()))
        if source.file and source.file == target.file:
            _write_through(view, view.require(source.id))
