"""The tree that the parser builds. It keeps only what bears on what will run."""

from msgspec import Struct


class UnprovenError(Exception):
    """What a command does cannot be worked out. The message completes "it ..."."""


class Text(Struct, frozen=True):
    text: str
    quoted: bool = False


class Variable(Struct, frozen=True):
    name: str
    quoted: bool


class Substitution(Struct, frozen=True):
    body: "Node"
    quoted: bool
    is_file: bool = False  # <(...) or >(...)


class Computed(Struct, frozen=True):
    """Arithmetic, an array, or an expansion with an operator."""

    inside: "Word"
    is_inert: bool  # otherwise bash may evaluate a variable's text as code


Piece = Text | Variable | Substitution | Computed
Word = list[Piece]


class Redirect(Struct):
    operator: str
    target: Word  # of a here-document, its body


class Simple(Struct, frozen=True):
    words: list[Word]
    redirects: list[Redirect] = []


class Chain(Struct, frozen=True):
    """Each link with the `&&` or `||` before it."""

    links: list[tuple[str, "Node"]]


class Block(Struct, frozen=True):
    nodes: list["Node"]


class Subshells(Struct, frozen=True):
    """The stages of a pipeline, or one command in parentheses or in the background."""

    nodes: list["Node"]


class Branch(Struct, frozen=True):
    """May run or not."""

    body: "Node"


class Loop(Struct, frozen=True):
    body: "Node"
    variable: str = ""
    values: list[Word] = []


class Function(Struct, frozen=True):
    body: "Node"


class Redirected(Struct, frozen=True):
    body: "Node"
    redirects: list[Redirect]


Node = Simple | Chain | Block | Subshells | Branch | Loop | Function | Redirected


def bare(word: Word) -> str:
    """The word's text if nothing in it is quoted or expanded, as keywords must be."""
    match word:
        case [Text(text, False)]:
            return text
    return ""
