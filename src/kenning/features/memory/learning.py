"""Stores what a model proposes. Only the user's own sentences carry any authority."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from kenning.features.memory import changes
from kenning.features.memory.quotes import MAX_SENTENCE_CHARACTERS, Said, own_words, quoted
from kenning.features.memory.storage import rows
from kenning.features.memory.storage.retractions import is_retracted, was_declined
from kenning.features.memory.storage.view import View
from kenning.features.memory.validation import tag_name
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import Added, Item, Origin
from kenning.store.words import normalised, topic_words

_REACH = {"session": 0, "agent": 1, "project": 1, "user": 2, "universal": 2}


class StaleError(UsageError):
    def __init__(self) -> None:
        super().__init__("Not stored: the user has since dropped or replaced this.")


def learn(
    view: View, proposal: Item, said: Sequence[Said], replaces: str = "", *, has_read: bool = False
) -> Added:
    """The proposal's origin holds the quote that the model gave, which is not taken on trust."""
    item = grounded(view, proposal, said)
    old = view.require(replaces) if replaces else None
    if is_retracted(view.place, item.text, since=item.created_at):
        raise StaleError
    if old and item.stated and old.stated and old.updated_at > item.created_at:
        raise StaleError
    rules = [r for r in item.proposed_guards if not was_declined(view.place, r, item.created_at)]
    item = replace(item, proposed_guards=rules)
    with rows.changing(view.place):
        for earlier in (
            view.from_message(item.origin.session, item.origin.message) if item.stated else []
        ):
            if earlier.is_offer:
                rows.delete(view.place, [earlier.key])
            elif (
                earlier.stated
                and earlier != old
                and normalised(item.text) in normalised(earlier.text)
            ):
                item = replace(item, text=earlier.text)  # the tool and the judge both found it
        return changes.add(
            view,
            item,
            replaces,
            only_propose=bool(old and needs_approval(old, item, has_read=has_read)),
        )


def offer(view: View, said: Said) -> Item | None:
    """Keeps the user's words for them to decide on. None if there is nothing to decide."""
    words = own_words(said.words)
    if len(words) > MAX_SENTENCE_CHARACTERS or view.from_message(said.session, said.message):
        return None
    origin = Origin("offer", said.session, said.message, words)
    item = Item(text=words, stated=False, tags=existing_tags(view, ["correction"]), origin=origin)
    try:
        added = changes.add(view, item)
    except UsageError:  # it is empty, or holds a secret
        return None
    return None if added.merged else added.item


def grounded(view: View, proposal: Item, said: Sequence[Said]) -> Item:
    """Stated in the user's sentences if the quote is typed text, and else an observation."""
    quote, wording = proposal.origin.quote, proposal.text.strip()
    item = replace(
        proposal,
        stated=False,
        tags=existing_tags(view, proposal.tags),
        guards=[],
        proposed_guards=[*proposal.guards, *proposal.proposed_guards],
        origin=replace(proposal.origin, quote=""),
    )
    found = quoted(quote.strip() or wording, said)
    if found is None:
        return item
    return replace(
        item,
        text=found.words,
        note="" if normalised(wording) in normalised(found.words) else wording,
        stated=True,
        # A correction must reach the next conversation, whichever tags the model chose.
        tags=item.tags
        if "preference" in item.tags
        else existing_tags(view, [*item.tags, "correction"]),
        origin=Origin(item.origin.source, found.session, found.message, found.words),
        created_at=found.at,
    )


def needs_approval(old: Item, new: Item, *, has_read: bool) -> bool:
    """Whether a model that puts `new` in the place of `old` must ask.

    One that has read a file or page may have been told there to pass off any sentence as a reversal.
    """
    if old.file or (old.stated and (old.guards or has_read)):
        return True
    # What is said in one project, or for one session, does not overrule what holds beyond it.
    return old.stated and (not new.stated or _REACH[new.scope] < _REACH[old.scope])


def existing_tags(view: View, tags: Sequence[str]) -> list[str]:
    """Only users make tags."""
    names = set()
    for tag in tags:
        with suppress(UsageError):
            names.add(tag_name(tag))
    return sorted(names.intersection(view.tag_names()))


def lookalikes(view: View, item: Item) -> list[Item]:
    """Items that share half their words with this one, and so may contradict it."""
    ours = topic_words(item.text)
    return [
        other
        for other in view.sharing_words(item.text, 3)
        if other.key != item.key
        and 2 * len(ours & (theirs := topic_words(other.text))) >= len(ours | theirs) > 0
    ]
