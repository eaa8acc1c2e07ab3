"""Turns waiting messages into items, with a model's proposals or without."""

import logging

from msgspec.structs import replace

from kenning.features.memory import changes, cues
from kenning.features.memory.checking import workspace_path
from kenning.features.memory.extraction import Proposed
from kenning.features.memory.grounding import Said, claims, quoted, subjects, support_for
from kenning.features.memory.learning import learn
from kenning.features.memory.pending import open_sentences
from kenning.features.memory.storage import queue
from kenning.features.memory.storage.place import MISSING, Place
from kenning.features.memory.storage.view import View
from kenning.permissions.rules import parse_rule
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import Added, Item, Origin
from kenning.store.database import transaction

log = logging.getLogger(__name__)


def store(
    view: View, entries: list[queue.Waiting], proposals: list[Proposed], *, wary: bool = False
) -> list[Added]:
    """Takes the entries off the queue in the same transaction, so nothing is learned twice.

    `wary` is for a small model. It neither adds to the user's words nor overrules an explicit wish.
    """
    with transaction(view.place.db):
        present = queue.remove(view.place, entries)  # a session may have been deleted meanwhile
        said = [Said(e.session, e.message, e.typed, e.at) for e in entries if e.id in present]
        if wary:
            proposals = [tamed for proposal in proposals if (tamed := _tamed(view, proposal, said))]
        if len(said) < len(entries):
            proposals = [proposal for proposal in proposals if quoted(proposal.quote, said)]
        learned = []
        for proposal in proposals:
            old = view.find(proposal.replaces.strip("[] "))
            try:
                learned.append(
                    learn(view, _as_item(view, proposal, said), said, old.id if old else "")
                )
            except UsageError as error:
                log.info("An extracted item was not stored: %s", error)
        missed = [entry for entry in entries if wary and entry.id in present]
        return learned + _as_typed(view, missed, only_explicit=True)


def _tamed(view: View, proposal: Proposed, said: list[Said]) -> Proposed | None:
    found = quoted(proposal.quote, said) or quoted(proposal.text, said)
    if found is None or not cues.is_lasting(found.words):
        return None
    topic, old = subjects(found.words), view.find(proposal.replaces.strip("[] "))
    denied = {word for word, is_denied in claims(found.words) if is_denied}
    return replace(
        proposal,
        text=found.words,
        quote=found.words,
        scope="project",
        replaces=old.id if old and topic & subjects(old.text) else "",
        forbid=proposal.forbid if denied & subjects(proposal.forbid) else "",
        about=proposal.about if proposal.about in found.words else "",
    )


def _as_item(view: View, proposal: Proposed, said: list[Said]) -> Item:
    text, found = proposal.text, quoted(proposal.quote, said)
    if found and cues.is_lasting(found.words) and not support_for(text, proposal.quote, said):
        text = found.words  # the model's wording strays, so the user's own is kept
    source = found.said if found else said[-1]
    return Item(
        text=text,
        scope="user" if proposal.scope in ("user", "universal") else "project",
        tags=proposal.tags,
        guards=[proposal.forbid] if _is_rule(proposal.forbid) else [],
        about=proposal.about if _is_path(view.place, proposal.about) else "",
        origin=Origin("extraction", source.session, source.message, proposal.quote),
    )


def _is_rule(text: str) -> bool:
    try:
        parse_rule(text)
    except UsageError:
        return False
    return True


def _is_path(place: Place, text: str) -> bool:
    try:
        return workspace_path(place, text) != "." and place.fingerprint(text) != MISSING
    except (UsageError, OSError):
        return False


def give_up(view: View, entries: list[queue.Waiting]) -> list[Added]:
    """With no model to judge them, sentences that read as lasting are kept as they were typed."""
    with transaction(view.place.db):
        present = queue.remove(view.place, entries)
        return _as_typed(view, [entry for entry in entries if entry.id in present])


def _as_typed(
    view: View, entries: list[queue.Waiting], *, only_explicit: bool = False
) -> list[Added]:
    learned = []
    for entry in entries:
        for sentence in open_sentences(view.place, entry):
            origin = Origin("extraction", entry.session, entry.message, sentence)
            item = Item(text=sentence, tags=["correction"], origin=origin, created_at=entry.at)
            # To contradict what is known is a correction beyond doubt.
            is_sure = cues.is_explicit(sentence) or bool(changes.contradicted_by(view, item))
            if is_sure or not only_explicit:
                learned.append(changes.add(view, replace(item, stated=is_sure)))
    return learned
