"""Chooses the items that go with a message, within a budget of tokens."""

from collections.abc import Iterable

from kenning.features.memory.storage.view import View
from kenning.protocol.knowledge import Item
from kenning.protocol.messages import estimate_tokens
from kenning.store.words import normalised

PINNED_SHARE = 0.6
MAX_RETRIEVED = 12
MAX_PINNED_SEEN = 200
MAX_LINE_CHARACTERS = 4000
_SMALLEST_LINE = 3  # tokens


def line(item: Item, longest: int = MAX_LINE_CHARACTERS) -> str:
    """As the model reads it. No text can close the block, or pass for a line of its own."""
    remarks = [
        "observation" if not item.stated else "",
        item.about and f"about {item.about}",
        "possibly outdated: it has changed or gone since" if item.outdated else "",
        f"enforced: {', '.join(item.guards)}" if item.guards and item.stated else "",
    ]
    remark = "; ".join(filter(None, remarks))
    text = (
        item.text if len(item.text) <= longest else f"{item.text[:longest]}… (search has the rest)"
    )
    text = f"[{item.id}] {text}" + (f" ({remark})" if remark else "")
    return "- " + "\n    ".join(text.replace("</", "<\\/").splitlines())


def cost(item: Item) -> int:
    return estimate_tokens(line(item) + item.note)


def whole_store(view: View, budget: int) -> list[Item] | None:
    """Oldest first, or None if it does not fit. Reads no more than could fit."""
    rows = view.lengths(budget // _SMALLEST_LINE + 1)
    if (
        sum(min(length, MAX_LINE_CHARACTERS) * 2 // 7 + _SMALLEST_LINE for _, length in rows)
        > budget
    ):
        return None
    items = distinct(view.by_keys(key for key, _ in rows))
    items.sort(key=lambda item: (item.updated_at, item.key))
    return items if sum(map(cost, items)) <= budget else None


def pinned(view: View, budget: int) -> tuple[list[Item], list[Item]]:
    """Those that fit, newest first, and those that do not."""
    return within(distinct([i for i in view.pinned(MAX_PINNED_SEEN) if i.is_for_recall]), budget)


def within(items: Iterable[Item], budget: int) -> tuple[list[Item], list[Item]]:
    taken, left = [], []
    for item in items:
        if (size := cost(item)) <= budget:
            taken.append(item)
            budget -= size
        else:
            left.append(item)
    return taken, left


def distinct(items: list[Item]) -> list[Item]:
    """Drops items with the same words as another, keeping the stated one."""
    first: dict[tuple[str, str], Item] = {}
    for item in sorted(items, key=lambda item: (not item.stated, not item.guards)):
        first.setdefault((normalised(item.text), item.about), item)
    kept = {item.id for item in first.values()}
    return [item for item in items if item.id in kept]
