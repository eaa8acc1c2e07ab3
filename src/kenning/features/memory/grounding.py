"""Decides whether the user's own words bear out what a model wants to store or drop.

The test is strict on purpose: every telling word of the text must be the user's, and be affirmed
or denied as the user did. What fails it is still kept, as an observation.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from kenning.features.memory import cues
from kenning.protocol.knowledge import Item
from kenning.store.words import STOP_WORDS, normalised, split_words, stem, topic_words

# What the choice is about, and its options. Each language has its own, since a project may use several.
_CHOICES = """
test testing runner: pytest nose nose2 nosetests unittest
test testing runner: jest vitest mocha jasmine ava
test testing runner: rspec minitest
test testing runner: junit testng
test browser e2e: playwright cypress selenium puppeteer
javascript js node: npm pnpm yarn bun
python: pip poetry uv pipenv pdm conda
build: maven gradle
build bundle bundler: webpack vite rollup esbuild parcel
lint linter: ruff flake8 pylint
lint linter: eslint biome oxlint
format formatter: black yapf autopep8
type check checker: mypy pyright
database db: postgres postgresql mysql mariadb sqlite mongodb
ui frontend: react vue svelte angular
web backend: django flask fastapi
default branch: main master trunk
indent: tabs spaces
quote string: single double
"""
MAX_SENTENCES = 3  # that one item may rest on

# What a rewording may add without saying anything new.
_FILLER_WORDS = """
always user prefer preference want wish like use using run must shall need ensure make sure remember
project repo repository codebase workspace code file folder directory package manager management
dependency tool command style convention rule team framework library future going forward instead
rather anything something every everything anywhere ever written write keep assistant
located live stored kept put go install runner language indent indentation actually
"""
_FILLER = frozenset(map(stem, _FILLER_WORDS.split()))
_UNTELLING = STOP_WORDS - {"before", "after", "above", "below", "off", "up", "down", "more"}
_DENIAL = re.compile(
    r"\b(?:not|never|no|nor|dont|cannot|avoid|stop|quit|without|instead of|rather than|over|hate"
    r"|dislikes?|longer)\b|\w+n't\b|不要|不用|不|别|禁止",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"[,;:.!?](?:\s|$)|[\n，；。：！—–()]|\s-\s|\bbut\b|\b(?=always\b)|\band (?=use\b)"
    r"|^[Nn]o (?=use\b|we\b)"
)
# The rest of "never npm, yarn or bun", which is denied too.
_LISTED = re.compile(r", (?=(?:[\w-]+, ){0,8}(?:[\w-]+ )?n?or )")
_EXCEPTION = re.compile(r"\b(?:unless|except)\b|除非|除了")
# The order is part of the meaning, as in "tabs in Go and spaces in Python".
_ORDERED = re.compile(r"\b(?:before|after|then|into)\b|\b(in|for|on)\b.*(?:,| and) .*\b\1\b")
_TAKING_BACK = re.compile(
    r"\b(?:forget|drop|remove|delete|scrap|disregard|retract|obsolete|outdated|wrong|no longer"
    r"|any ?more|not true)\b|忘|删|不再"
)


class Said(Struct, frozen=True):
    """What the user typed in one message."""

    session: str
    message: int
    typed: str
    at: float


class Support(Struct, frozen=True):
    said: Said
    words: str  # whole sentences, so that no quote is cut from its "not"


def quoted(quote: str, said: Sequence[Said]) -> Support | None:
    """The newest sentences that hold the quote."""
    wanted = normalised(quote).strip("'")
    return next((s for s in _passages(said) if wanted and wanted in normalised(s.words)), None)


def support_for(
    text: str, quote: str, said: Sequence[Said], *, lasting: bool = True
) -> Support | None:
    """Without a quote, only a sentence that reads as a standing wish can bear a text out."""
    if found := quoted(quote, said):
        wider = (s for s in _passages([found.said]) if found.words in s.words)
    else:
        wider = (s for s in _passages(said) if not quote.strip() and cues.is_lasting(s.words))
    return next((s for s in wider if bears_out(s.words, text, lasting=lasting)), None)


def bears_out(words: str, text: str, *, lasting: bool = True) -> bool:
    if lasting and any(map(cues.is_passing, cues.sentences(words))):
        return False
    plain, spoken = normalised(text), normalised(words)
    if plain == spoken:
        return True
    if re.search(r"\b(?:always|every time)\b", plain) and not cues.lasting_sentences(words):
        return False  # a request for now does not become a rule
    if any(symbol not in spoken for symbol in re.findall(r"(?<!\w)--?\w[\w-]*|[|&$<>]+", plain)):
        return False
    if _EXCEPTION.search(spoken) and not _EXCEPTION.search(plain):
        return False
    theirs = claims(words)
    # Whoever names pytest is speaking of tests.
    implied = {topic for word, _ in theirs if (c := choice_of(word)) for topic in c.topic}
    implied -= {word for word, _ in theirs}
    ours = [claim for claim in claims(text) if claim[0] not in implied]
    if _ORDERED.search(plain):
        remaining = iter(theirs)
        return bool(ours) and all(claim in remaining for claim in ours)
    return bool(ours) and set(ours) <= set(theirs)


def claims(text: str) -> list[tuple[str, bool]]:
    """Each telling word in order, and whether it is denied."""
    plain = _LISTED.sub(" ", text.replace("’", "'").replace("使用", "用"))
    return [
        (stem(word), position > 0)
        for clause in _CLAUSE_END.split(plain)
        for position, part in enumerate(_DENIAL.split(clause))
        for word in split_words(part)
        if word not in _UNTELLING and stem(word) not in _FILLER
    ]


def subjects(text: str) -> set[str]:
    return topic_words(text) - _FILLER


def takes_back(item: Item, quote: str, said: Sequence[Said]) -> bool:
    """Whether the user has said, since the item was stored, that it is to go."""
    since = [one for one in said if one.at >= item.updated_at]
    found = quoted(quote, since)
    passages = [found] if found else [] if quote.strip() else list(_passages(since[-1:], 1))
    topic = subjects(item.text)
    for passage in passages:
        words = normalised(passage.words)
        names_it = (
            re.search(rf"(?<!\w){re.escape(item.id.lower())}(?!\w)", words) and len(item.id) > 3
        )
        # "Delete the old tests" is a task, and says nothing about "Tests use pytest".
        about_memory = re.search(
            r"forget|rule|note|memor|item|longer|any ?more|true|忘|不再", words
        )
        concerns_it = names_it or (about_memory and topic & topic_words(words))
        keeps_it = re.search(r"(?:not|n't|never) (?:forget|drop|remove|delete)|别忘|不要忘", words)
        if concerns_it and _TAKING_BACK.search(words) and not (keeps_it or cues.is_passing(words)):
            return True
    return False


def _passages(said: Sequence[Said], longest: int = MAX_SENTENCES) -> Iterator[Support]:
    """Newest message first, and in each the shortest first."""
    for one in reversed(said):
        parts = cues.sentences(one.typed)
        for length in range(1, longest + 1):
            for start in range(len(parts) - length + 1):
                yield Support(one, "\n".join(parts[start : start + length]))


class Alternatives(Struct, frozen=True):
    topic: frozenset[str]
    options: frozenset[str]
    names: tuple[str, ...]  # the options as they are written, where the others are stems


def _parse(line: str) -> Alternatives:
    topic, names = (part.split() for part in line.split(":"))
    return Alternatives(frozenset(map(stem, topic)), frozenset(map(stem, names)), tuple(names))


_BY_OPTION = {
    option: choice
    for choice in map(_parse, _CHOICES.strip().splitlines())
    for option in choice.options
}


def choice_of(word: str) -> Alternatives | None:
    """The word is a stem."""
    return _BY_OPTION.get(word)
