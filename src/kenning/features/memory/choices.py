"""The things of which a project picks one, such as its test runner."""

from msgspec import Struct

from kenning.store.words import stem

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
