"""Fills one note with the items that a conversation lacks, within a budget of tokens."""

from collections.abc import Iterable

from kenning.features.memory import notes, recall
from kenning.features.memory.storage.view import View
from kenning.protocol.knowledge import Hit, Item

RANKED = 50  # hits among which the pinned ones are looked for
CODE_TOKENS = 1140  # in one turn, for the rules that bear on what it writes
CODE_RULES = 35  # for one call
CODE_SHARE = 0.9  # of what is left, for one call


class Selection:
    """What one note will hold."""

    def __init__(self, held: notes.Held, budget: int) -> None:
        self.held, self.room, self._budget = held, budget, budget
        self.chosen: dict[str, tuple[Item, str]] = {}
        self.omitted: dict[str, tuple[Item, str]] = {}
        self.retracted: list[str] = []

    def offer(self, items: Iterable[Item], why: str) -> None:
        for item in items:
            if not item.is_for_recall or item.id in self.chosen or notes.is_held(item, self.held):
                continue
            if recall.cost(item) <= self.room:
                self.room -= recall.cost(item)
                self.chosen[item.id] = item, why
                self.omitted.pop(item.id, None)
            else:
                self.omitted.setdefault(item.id, (item, why))

    @property
    def items(self) -> list[Item]:
        return [item for item, _ in self.chosen.values()]

    def reconcile(self, view: View) -> None:
        """Withdraws what no longer holds, whatever the budget, and sends again what has changed."""
        now = view.by_ids(self.held) if self.held else {}
        for item_id in self.held:
            item = now.get(item_id)
            if item and item.active:
                self.offer([item], "changed")
                if self.omitted.pop(item_id, None):
                    self.retracted.append(item_id)
            else:
                self.retracted.append(item_id)

    def take_all(self, view: View) -> bool:
        """False if the store does not fit, and must be searched."""
        everything = recall.whole_store(view, self._budget)
        self.offer(everything or [], "all fits")
        return everything is not None

    def take_best(self, view: View, hits: list[Hit], attached: list[str]) -> None:
        share = int(self._budget * recall.PINNED_SHARE)
        pinned, unpinned = recall.pinned(view, share)
        if unpinned:  # half of their share then goes to those that bear on the message
            relevant = [hit.item for hit in hits if hit.item.is_pinned and hit.item.stated]
            ranked = [*recall.within(relevant, share // 2)[0], *pinned, *unpinned]
            pinned, unpinned = recall.within({item.id: item for item in ranked}.values(), share)
        self.offer(pinned, "pinned")
        self.offer(view.about(attached), "about a file")
        hits = [hit for hit in hits if hit.item.is_for_recall][: recall.MAX_RETRIEVED]
        shown = {item.id for item in recall.distinct([*pinned, *(hit.item for hit in hits)])}
        for hit in hits:
            self.offer([hit.item] if hit.item.id in shown else [], hit.why)
        for item in unpinned:
            if item.id not in self.chosen and item.id not in self.held:
                self.omitted.setdefault(item.id, (item, "pinned"))


def room_for_code(left: int, budget: int) -> int:
    """For one call, when `left` of the turn's CODE_TOKENS remain."""
    return min(int(left * CODE_SHARE), budget) - notes.FRAME_TOKENS // 2
