"""What a model may do with knowledge. Its only authority is that of the user's typed words."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec.structs import replace

from kenning.config.secrets import redacted
from kenning.features.memory import changes, recall
from kenning.features.memory.in_session import SessionMemory
from kenning.features.memory.learning import existing_tags, grounded, learn, needs_approval
from kenning.features.memory.proposals import Proposal, tried
from kenning.features.memory.storage import rows
from kenning.features.memory.tool_arguments import KnowledgeCall
from kenning.protocol.effects import Confirm
from kenning.protocol.errors import ToolError, UsageError
from kenning.protocol.knowledge import LINK_TYPES, Added, Filter, Item, Origin
from kenning.protocol.words import counted, shorten
from kenning.tools.base import Action, Grant, Output

MAX_RESULTS = 10
MAX_ITEM_CHARACTERS = 2000  # that a model may store


def prepare_call(call: KnowledgeCall, memory: SessionMemory) -> Action:
    actions = {
        "add": _add,
        "search": _search,
        "update": _update,
        "tag": _update,
        "link": _link,
        "forget": _forget,
        "history": _history,
    }
    if len(call.text) > MAX_ITEM_CHARACTERS:
        raise ToolError(
            f"text is over {MAX_ITEM_CHARACTERS:,} characters. Keep to one fact a note."
        )
    run, approval = actions[call.action](call, memory)
    subject = shorten(redacted(call.text or call.id, memory.view.place.settings.secrets()), 100)
    return Action(f"{call.action} {subject}".strip(), [Confirm(approval)] if approval else [], run)


# What runs, and what the user must approve first, if anything.
Prepared = tuple[Callable[[Grant], Awaitable[Output]], str]


def _add(call: KnowledgeCall, memory: SessionMemory) -> Prepared:
    _need(call, "text")
    view = memory.view
    old = _item(memory, call.replaces) if call.replaces else None

    async def run(grant: Grant) -> Output:
        proposal = _proposal(
            call, memory, Item(text=call.text, scope=old.scope if old else "project")
        )
        proposal = await _with_checks(call, memory, proposal)
        added = learn(
            view, proposal, memory.said(), old.id if old else "", has_read=memory.has_read
        )
        rival = added.replaced or view.find(added.item.would_replace)
        return await _report(call, memory, grant, added, old or rival)

    return run, ""


def _update(call: KnowledgeCall, memory: SessionMemory) -> Prepared:
    view, old = memory.view, _item(memory, call.id)
    wanted = _proposal(call, memory, old)
    new = replace(
        old,
        scope=wanted.scope,
        agent=wanted.agent,
        session=wanted.session,
        about=wanted.about,
        tags=[*old.tags, *existing_tags(view, call.tags)],
    )
    asks = old.stated and (new.scope, new.about) != (old.scope, old.about)
    if wanted.text != old.text:
        said = [one for one in memory.said() if one.at >= old.updated_at]
        reworded = grounded(view, wanted, said)
        asks = asks or needs_approval(old, reworded, has_read=memory.has_read)
        new = replace(
            new,
            text=reworded.text,
            note=reworded.note,
            stated=old.stated or reworded.stated,
            origin=reworded.origin,
        )
    asks = asks or bool(old.file and set(new.tags) != set(old.tags))

    async def run(grant: Grant) -> Output:
        if _item(memory, old.id).updated_at != old.updated_at:
            raise ToolError(f"{old.id} has changed meanwhile. Search for it, and try again.")
        item = changes.edit(view, old, await _with_checks(call, memory, new), by_user=False)
        added = Added(item, replaced=old if item.text != old.text else None)
        return await _report(call, memory, grant, added, None)

    change = f'"{new.text}" (scope {new.scope}{f", about {new.about}" if new.about else ""})'
    return run, f'it changes what you stated, "{old.text}", to {change}' if asks else ""


def _forget(call: KnowledgeCall, memory: SessionMemory) -> Prepared:
    item = _item(memory, call.id)

    async def run(grant: Grant) -> Output:
        memory.knowledge.forget(item.id)
        memory.receipts[grant.call_id] = [], [item.id]
        return Output(
            f"Forgot [{item.id}]. No longer follow it.", f"forgot {shorten(item.text, 80)}"
        )

    lifted = f", and lifts {', '.join(item.guards)}" if item.guards else ""
    return run, f'it forgets "{item.text}"{lifted}' if item.stated or item.file else ""


def _link(call: KnowledgeCall, memory: SessionMemory) -> Prepared:
    _need(call, "to")
    source, target = _item(memory, call.id), _item(memory, call.to)
    kind = next((kind for kind in LINK_TYPES if kind == (call.type or "relates_to")), None)
    if kind is None:
        raise ToolError(f"type must be one of: {', '.join(LINK_TYPES)}.")

    async def run(grant: Grant) -> Output:
        changes.link(memory.view, source, target, kind)
        if kind == "supersedes":
            memory.receipts[grant.call_id] = [], [target.id]
        return Output(f"[{source.id}] {kind} [{target.id}].")

    if kind == "supersedes" and (target.stated or target.file):
        lifted = f", and lifts {', '.join(target.guards)}" if target.guards else ""
        return run, f'it replaces "{target.text}" with "{source.text}"{lifted}'
    return (
        run,
        f"it adds a link to {source.file}" if source.file and source.file == target.file else "",
    )


def _search(call: KnowledgeCall, memory: SessionMemory) -> Prepared:
    view = memory.view
    only = Filter(scope=call.scope, tag=call.tags[0] if call.tags else None)

    async def run(grant: Grant) -> Output:
        notice = ""
        if call.id:
            items = [_item(memory, call.id)]
        elif call.text:
            found = await asyncio.to_thread(
                memory.knowledge.search, call.text, only, MAX_RESULTS, view=view
            )
            items, notice = [hit.item for hit in found.hits], found.notice
        else:
            items = view.page(only, MAX_RESULTS).items
        items = [item for item in items if not item.is_offer]
        rows.count_uses(view.place, items)
        memory.receipts[grant.call_id] = items, []
        lines = [recall.line(item, len(item.text)) for item in items] or ["Nothing found."]
        return Output("\n".join([*lines, notice]).strip(), counted(len(items), "item"))

    return run, ""


def _history(call: KnowledgeCall, memory: SessionMemory) -> Prepared:
    _need(call, "text")
    view = memory.view

    def search() -> list[str]:
        found = view.place.state.store.search(call.text, view.place.root, MAX_RESULTS + 1)
        return [
            f"- {time.strftime('%Y-%m-%d', time.localtime(info.updated_at))} {info.title}: {info.snippet}"
            for info in found
            if info.id not in (view.sessions or ())
        ]

    async def run(_: Grant) -> Output:
        lines = await asyncio.to_thread(search)
        text = "\n".join(lines) or "No past conversation has all these words. Try fewer."
        return Output(
            redacted(text, view.place.settings.secrets()), counted(len(lines), "conversation")
        )

    return run, ""


async def _with_checks(call: KnowledgeCall, memory: SessionMemory, item: Item) -> Item:
    proposal = Proposal(
        forbid=call.forbid,
        require=call.require,
        when=call.when,
        breaks=call.breaks,
        passes=call.passes,
    )
    rules, trial = await asyncio.to_thread(tried, memory.knowledge.place, proposal)
    return replace(item, proposed_guards=[*item.proposed_guards, *rules], trial=trial or item.trial)


def _proposal(call: KnowledgeCall, memory: SessionMemory, base: Item) -> Item:
    view = memory.view
    session = (view.sessions or ("",))[-1]  # the one that the user talks to
    return Item(
        text=call.text.strip() or base.text,
        scope=call.scope or base.scope,
        tags=call.tags,
        about=call.about or base.about,
        agent=base.agent or view.agent or "",
        session=base.session or session,
        origin=Origin("model", session, quote=call.quote),
    )


async def _report(
    call: KnowledgeCall, memory: SessionMemory, grant: Grant, added: Added, old: Item | None
) -> Output:
    memory.announce(added.item, added.replaced)
    item = await memory.ask_about(added.item)
    gone = [old.id] if old and not ((now := memory.view.find(old.id)) and now.active) else []
    memory.receipts[grant.call_id] = [item], gone
    unknown = len(set(call.tags)) > len(existing_tags(memory.view, call.tags))
    remarks = {
        f"{'Already known' if added.merged else 'Saved'} as [{item.id}].": True,
        "It is an observation until the user confirms it, as quote is not a sentence that they "
        "typed.": not item.stated,
        f"Enforced: {', '.join(item.guards)}.": item.stated and item.guards,
        "The guard waits for the user's review.": item.proposed_guards,
        "The user declined the guard.": (call.forbid or call.require)
        and not (item.guards or item.proposed_guards),
        f"It replaces [{old and old.id}].": gone,
        f"[{old and old.id}] holds until the user agrees to replace it.": old and not gone,
        f"Tags to choose from: {', '.join(memory.view.tag_names()[:30])}.": unknown,
    }
    return Output(" ".join(remark for remark, holds in remarks.items() if holds))


def _item(memory: SessionMemory, item_id: str) -> Item:
    with suppress(UsageError):
        if (item := memory.view.require(item_id)).active and not item.is_offer:
            return item
    raise ToolError(f"No current item has the id {item_id!r}. Search shows ids in [brackets].")


def _need(call: KnowledgeCall, name: str) -> None:
    if not getattr(call, name).strip():
        raise ToolError(f"{call.action} needs {name}.")
