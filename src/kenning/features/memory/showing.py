"""Items as plain text, for the command line and slash commands."""

import time

from kenning.features.memory.checks import parse_check
from kenning.features.memory.storage.view import View
from kenning.protocol.events import CommandOutput
from kenning.protocol.knowledge import Detail, Item
from kenning.protocol.words import counted, shorten

COLUMNS = ["ID", "Scope", "Text"]


def proposal_of(view: View, item: Item) -> str:
    """What confirming the item would do, beyond making it stated."""
    wishes = [
        rule if parse_check(rule).is_required else f"refuse {rule}" for rule in item.proposed_guards
    ]
    old = view.find(item.would_replace) if item.would_replace else None
    if old and old.active:
        lifted = f", which lifts {', '.join(old.guards)}" if old.guards else ""
        wishes.append(f'replace "{old.text}"{f" in {old.file}" if old.file else ""}{lifted}')
    return ", and ".join(wishes)


def table(view: View, items: list[Item], text: str = "") -> CommandOutput:
    return CommandOutput(text, COLUMNS if items else [], [row(view, item) for item in items])


def row(view: View, item: Item) -> list[str]:
    remarks = "; ".join(remarks_on(view, item))
    return [item.id, item.scope, shorten(item.text, 300) + (f"  ({remarks})" if remarks else "")]


def remarks_on(view: View, item: Item) -> list[str]:
    proposal = proposal_of(view, item)
    forbidden = ", ".join(rule for rule in item.guards if not parse_check(rule).is_required)
    forbids = "forbids" if item.stated and item.active else "would forbid"
    remarks = [
        "" if item.active else "superseded",
        "" if item.stated else "offered" if item.is_offer else "observation",
        item.agent and f"agent {item.agent}",
        forbidden and f"{forbids} {forbidden}",
        *(rule for rule in item.guards if parse_check(rule).is_required),
        f"recalled {item.uses:,}, caught {item.catches:,}" if item.catches else "",
        proposal and f"proposes to {proposal}",
        item.about and f"about {item.about}",
        "possibly outdated" if item.outdated else "",
        item.file and f"in {item.file}",
        " ".join(f"#{tag}" for tag in item.tags),
    ]
    return [remark for remark in remarks if remark]


def described(view: View, detail: Detail) -> str:
    item, origin = detail.item, detail.item.origin
    texts = {other.id: shorten(other.text, 80) for other in detail.linked.items}
    where = f", session {origin.session}" if origin.session else ""
    lines = [
        item.text,
        f"  {'; '.join([item.id, f'scope {item.scope}', *remarks_on(view, item)])}",
        f"  from: {origin.source}{where}{f', message {origin.message}' if origin.message else ''}",
        origin.quote and f'  you said: "{origin.quote}"',
        f"  added {_day(item.created_at)}, changed {_day(item.updated_at)}, recalled {item.uses} times",
        item.note and f"  the model's note: {item.note}",
        item.trial and f"  tried: {item.trial}",
        f"  caught {counted(item.catches, 'time')}" if item.catches or item.guards else "",
        *(f"    {what}" for what in item.caught),
        *(
            f"  {edge.type} {edge.target}: {texts[edge.target]}"
            for edge in detail.linked.edges
            if edge.source == item.id and edge.type != "supersedes"
        ),
        *(
            f"  {edge.source} {edge.type} this: {texts[edge.source]}"
            for edge in detail.linked.edges
            if edge.target == item.id
        ),
        *(f"  earlier, {_day(old.updated_at)}: {old.text}" for old in detail.history),
    ]
    return "\n".join(filter(None, lines))


def _day(seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(seconds))
