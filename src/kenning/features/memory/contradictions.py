"""Spots the plain contradictions, for when no model has named the item that a new one replaces.

Words alone cannot tell "Tests use nose" and "Tests use pytest", which clash, from "Tests use
pytest" and "Tests use fixtures", which do not. So this errs towards keeping both.
"""

import re

from kenning.features.memory.grounding import choice_of, claims
from kenning.store.words import normalised

_ADDING = re.compile(r"\b(?:also|too|as well|both|either|some(?:times)?|supports?)\b|也|还")
# Something that has one value, and a value that is a number, a path or an address.
_SETTING = re.compile(
    r"((?:the|our|my) [^,;]+? is) (?:now )?((?:[a-z]+ )?\S*[\d/.@]\S*)(?: now)?(?:, not \S+)?"
)
_OPENING = re.compile(r"^(?:no|nope|actually|correction|remember(?: that)?|from now on)[,:.!]? ")


def contradicts(new: str, old: str) -> bool:
    new, old = (_OPENING.sub(_keep_denial, normalised(text)) for text in (new, old))
    if _ADDING.search(new):
        return False
    if (ours := _SETTING.fullmatch(new)) and (theirs := _SETTING.fullmatch(old)):
        return ours[1] == theirs[1] and ours[2] != theirs[2]
    return _reverses(set(claims(new)), set(claims(old)))


def with_alternatives(text: str) -> str:
    """A query that also finds "Use yarn" for "Prefer pnpm"."""
    names = {name for word, _ in claims(text) if (c := choice_of(word)) for name in c.names}
    return " ".join([text, *sorted(names)])


def _keep_denial(opening: re.Match[str]) -> str:
    return opening[0] if opening[0] == "no " else ""  # as in "no semicolons"


def _reverses(new: set[tuple[str, bool]], old: set[tuple[str, bool]]) -> bool:
    """Whether the one denies just what the other affirms, or they differ only in a choice."""
    if new and new == {(word, not denied) for word, denied in old}:
        return True
    for choice in {choice for word, _ in new if (choice := choice_of(word))}:
        apart = choice.options | choice.topic
        if {c for c in new if c[0] not in apart} != {c for c in old if c[0] not in apart}:
            continue
        picked, before = (
            {word for word, denied in side if word in choice.options and not denied}
            for side in (new, old)
        )
        # A longer spelling, as of Postgres, is the same option.
        is_other = not any(a.startswith(b) or b.startswith(a) for a in picked for b in before)
        if (picked and before and is_other) or any(
            (word, not denied) in old for word, denied in new if word in choice.options
        ):
            return True
    return False
