"""Corrections that extraction has not got to. They are recalled as typed, so that none is missed."""

from kenning.config.secrets import has_secret
from kenning.features.memory.storage import queue, retractions
from kenning.features.memory.storage.place import Place
from kenning.protocol.knowledge import Item, Origin

MAX_SENTENCES = 5  # of one message
MAX_COMPARED = 10  # the newest messages


def pending_items(place: Place, provider: str | None = None) -> list[Item]:
    """Newest first. They are not stored, and their ids begin with `said-`."""
    items: list[Item] = []
    for entry in reversed(queue.waiting(place, provider, only_urgent=True)):
        if standing := [s for s in open_sentences(place, entry) if not is_overruled(s, items)]:
            origin, at = Origin("queue", entry.session, entry.message), entry.at
            text = " ".join(standing)
            items.append(
                Item(id=entry.name, text=text, origin=origin, created_at=at, updated_at=at)
            )
    return items


def is_overruled(text: str, later: list[Item]) -> bool:
    if not later:
        return False
    from kenning.features.memory.contradictions import contradicts

    return any(contradicts(item.text, text) for item in later[:MAX_COMPARED])


def open_sentences(place: Place, entry: queue.Waiting) -> list[str]:
    """Those that read as lasting, and have been neither learned nor taken back."""
    from kenning.features.memory.cues import lasting_sentences

    learned = queue.quotes_from(place, entry)
    return [
        sentence
        for sentence in lasting_sentences(entry.typed)[:MAX_SENTENCES]
        if not any(sentence in quote for quote in learned)
        and not has_secret(sentence, place.settings.secrets())
        and not retractions.is_retracted(place, sentence, since=entry.at)
    ]


def drop(place: Place, name: str) -> Item | None:
    item = next((item for item in pending_items(place) if item.id == name), None)
    if item:
        queue.remove(place, [entry for entry in queue.waiting(place) if entry.name == name])
        retractions.record(place, item)
        retractions.record_declined(place, name)
    return item
