"""Checks what is to be stored, and puts it in its one form."""

import os
import re
from collections.abc import Collection

from msgspec.structs import replace

from kenning.config.secrets import has_secret, redacted
from kenning.features.memory.checks import validated
from kenning.features.memory.storage.place import Place
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import EVERYWHERE, MAX_TAG_CHARACTERS, MAX_TEXT_CHARACTERS, Item
from kenning.protocol.words import did_you_mean, valid_unicode
from kenning.workspace.paths import shown

MAX_ID_CHARACTERS = 200
MAX_PER_ITEM = 100  # tags, and guards


class SecretError(UsageError):
    def __init__(self) -> None:
        super().__init__(
            "This looks like a key or a password, and those are not stored. "
            "Say where it is kept, such as the name of its variable."
        )


def checked(place: Place, item: Item, secrets: Collection[str]) -> Item:
    text = (
        valid_unicode(item.text).replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").strip()
    )
    if not text:
        raise UsageError("An item needs some text.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise UsageError(f"An item may have {MAX_TEXT_CHARACTERS:,} characters. Split this one.")
    if len(item.id) > MAX_ID_CHARACTERS:
        raise UsageError(f"An id may have {MAX_ID_CHARACTERS} characters.")
    if max(map(len, (item.tags, item.guards, item.proposed_guards))) > MAX_PER_ITEM:
        raise UsageError(f"An item may have {MAX_PER_ITEM} tags, and as many guards.")
    if has_secret("\n".join([text, *item.guards, *item.proposed_guards]), secrets):
        raise SecretError
    about = workspace_path(place, item.about) if item.about else ""
    quote = item.origin.quote and redacted(item.origin.quote[:MAX_TEXT_CHARACTERS], secrets)
    guards = _rules(item.guards)
    return replace(
        item,
        text=text,
        note=redacted(valid_unicode(item.note)[:MAX_TEXT_CHARACTERS], secrets) if item.note else "",
        tags=sorted(set(map(tag_name, item.tags))),
        guards=guards,
        proposed_guards=[rule for rule in _rules(item.proposed_guards) if rule not in guards],
        about=about,
        about_digest=about and (item.about_digest or place.fingerprint(about)),
        agent=item.agent if item.scope == "agent" else "",
        session=item.session if item.scope == "session" else "",
        origin=replace(item.origin, quote=quote),
    )


def confined(item: Item) -> Item:
    """An observation stays in the project, and can only propose a guard."""
    if item.stated:
        return item
    return replace(
        item,
        scope="project" if item.scope in EVERYWHERE else item.scope,
        guards=[],
        proposed_guards=list(dict.fromkeys([*item.guards, *item.proposed_guards])),
    )


def check_owner(place: Place, item: Item) -> None:
    if item.scope == "agent" and item.agent not in place.agents:
        raise UsageError(
            f"The scope agent needs one of these agents: {', '.join(place.agents)}."
            f"{did_you_mean(item.agent, place.agents)}"
        )
    if item.scope == "session" and not place.state.store.exists(item.session):
        raise UsageError("The scope session needs a saved session. `ken session list` shows them.")


def tag_name(written: str) -> str:
    name = re.sub(r"[\s,]+", "-", valid_unicode(written).strip().lstrip("#").lower())
    if not 0 < len(name) <= MAX_TAG_CHARACTERS or not name.isprintable():
        raise UsageError(f"{written!r} is not a tag: use 1 to {MAX_TAG_CHARACTERS} characters.")
    return name


def workspace_path(place: Place, written: str) -> str:
    if "\0" not in written:
        path = (place.root / os.path.expanduser(written)).resolve()
        if path.is_relative_to(place.root):
            return valid_unicode(shown(place.root, path))
    raise UsageError(
        f"{written!r} is outside the workspace. An item can be about a path inside it."
    )


def _rules(written: list[str]) -> list[str]:
    return list(dict.fromkeys(validated(valid_unicode(rule)) for rule in written))
