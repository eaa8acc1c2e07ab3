"""Stores what a model proposes, with no more authority than the user's words give it."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from kenning.features.memory import changes, cues
from kenning.features.memory.checking import tag_name
from kenning.features.memory.grounding import Said, Support, claims, support_for
from kenning.features.memory.storage.retractions import is_retracted, was_declined
from kenning.features.memory.storage.view import View
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import Added, Item, Origin
from kenning.store.words import topic_words


class StaleError(UsageError):
    def __init__(self) -> None:
        super().__init__("Not stored: the user has since dropped or replaced this.")


def learn(view: View, proposal: Item, said: Sequence[Said], replaces: str = "") -> Added:
    """The proposal's origin holds the quote that the model gave, which is not taken on trust."""
    lasting = proposal.scope != "session"
    support = support_for(proposal.text, proposal.origin.quote, said, lasting=lasting)
    item = grounded(view, proposal, support)
    old = view.require(replaces) if replaces else None
    if is_retracted(view.place, item.text, item.origin.quote, since=item.created_at):
        raise StaleError
    if old and support and old.stated and old.updated_at > support.said.at:
        raise StaleError
    rules = [r for r in item.proposed_guards if not was_declined(view.place, r, item.created_at)]
    item = replace(item, proposed_guards=rules)
    if twin := _twin(view, item, old):
        item = replace(item, text=twin.text)
    return changes.add(view, item, replaces, only_propose=bool(old and needs_approval(old, item)))


def grounded(view: View, proposal: Item, support: Support | None) -> Item:
    origin = replace(proposal.origin, quote="")
    if support:
        origin = Origin(origin.source, support.said.session, support.said.message, support.words)
    # A correction must reach the next conversation, whichever tags the model chose.
    corrects = support and "preference" not in proposal.tags and cues.is_lasting(support.words)
    return replace(
        proposal,
        stated=support is not None,
        tags=existing_tags(view, [*proposal.tags, "correction"] if corrects else proposal.tags),
        guards=[],
        proposed_guards=[*proposal.guards, *proposal.proposed_guards],
        origin=origin,
        created_at=support.said.at if support else 0,
    )


def needs_approval(old: Item, new: Item) -> bool:
    """Whether a model that puts `new` in the place of `old` must ask."""
    if old.file or (old.stated and old.guards):
        return True
    if not old.stated:
        return False
    same_topic = topic_words(old.text) & topic_words(f"{new.text} {new.origin.quote}")
    # What is said in one project, or for one session, does not overrule what holds beyond it.
    reach = {"session": 0, "agent": 1, "project": 1, "user": 2, "universal": 2}
    return (
        not (new.stated and same_topic - {"always", "never"}) or reach[new.scope] < reach[old.scope]
    )


def existing_tags(view: View, tags: Sequence[str]) -> list[str]:
    """Only users make tags."""
    names = set()
    for tag in tags:
        with suppress(UsageError):
            names.add(tag_name(tag))
    return sorted(names.intersection(view.tag_names()))


def _twin(view: View, item: Item, replaced: Item | None) -> Item | None:
    """A known item that says the same in other words, or was taken from the same sentence."""
    ours = claims(item.text)
    for known in view.sharing_words(item.text, 20) if ours else []:
        same_source = (
            item.origin.quote and replace(known.origin, source=item.origin.source) == item.origin
        )
        theirs = claims(known.text)
        says_it = ours == theirs or (same_source and set(ours) <= set(theirs))
        # An observation's wording is a model's, so the user's words do not make it stated.
        if says_it and known != replaced and known.stated >= item.stated:
            return known
    return None


def lookalikes(view: View, item: Item) -> list[Item]:
    """Items that share half their words with this one, and so may contradict it."""
    ours = topic_words(item.text)
    return [
        other
        for other in view.sharing_words(item.text, 3)
        if other.key != item.key
        and 2 * len(ours & (theirs := topic_words(other.text))) >= len(ours | theirs) > 0
    ]
