"""Divides a file into its imports, definitions and statements, by lines."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Literal

from ast_grep_py import SgNode, SgRoot
from msgspec import Struct

LONG_LINES = 70  # anything longer is divided into its statements
LANGUAGES = {
    suffix: language
    for language, suffixes in {
        "python": ".py .pyi",
        "javascript": ".js .mjs .cjs .jsx",
        "typescript": ".ts .mts .cts",
        "tsx": ".tsx",
        "go": ".go",
        "rust": ".rs",
        "java": ".java",
        "kotlin": ".kt .kts",
        "scala": ".scala",
        "c": ".c",
        "cpp": ".cc .cpp .cxx .h .hh .hpp .hxx",
        "csharp": ".cs",
        "swift": ".swift",
        "ruby": ".rb",
        "php": ".php",
        "lua": ".lua",
        "bash": ".sh .bash",
    }.items()
    for suffix in suffixes.split()
}

# The grammars name their nodes alike, so these patterns hold for all of them.
_IMPORT = re.compile("import|include|^use_decl|^using_dir|^package_")
_REMARK = re.compile("comment|attribute_item|hash_bang")
_HOLDS_MEMBERS = re.compile("class|impl_|trait|interface|module|mod_item|namespace")
_DEFINITION = re.compile(f"function|method|constructor|struct|enum|^type_|{_HOLDS_MEMBERS.pattern}")
_NAME_FIELDS = ("name", "declarator", "left", "property", "key", "pattern", "type")
_HOLDS_NAME = re.compile("identifier|(?<!variable)_declarator|^variable_declaration|^name$")
LABELLED_CALL = re.compile(
    r"""([\w.]+)\(\s*(["'`])(.*?)\2\s*,.*(?:=>|function)"""
)  # a test, a route
_ACCESSOR = re.compile(r"(?m)\A\s*(?:static )?([gs]et) \w|\A@\w+\.(setter|deleter)")
_NAME = re.compile(r"[\w$.:#~?!]+(?:-[\w:]+)*|operator\W{1,3}")

Kind = Literal["import", "definition", "variable", "remark", "statement"]


class Piece(Struct, frozen=True):
    """The lines `start:end` of a file, counted from 0."""

    kind: Kind
    name: str
    start: int  # of the comments directly above it, if it has any
    code_start: int
    end: int
    members: "list[Piece]" = []  # of a class, or the statements of something long
    docstring: range = range(0)
    is_class: bool = False  # or whatever else holds methods
    variant: str = ""  # what tells it from others of its name: a receiver, a trait, `setter`

    @property
    def lines(self) -> range:
        return range(self.start, self.end)


def language_of(path: str) -> str:
    """Empty for a file that is not code, or not in a language that can be parsed."""
    return LANGUAGES.get(PurePath(path).suffix.lower(), "")


def outline(path: str, text: str) -> list[Piece]:
    """A file that is not code is divided at its empty lines."""
    if language := language_of(path):
        return _pieces(SgRoot(text, language).root())
    spans = [found.span() for found in re.finditer("x+", _shape_of(text))]
    return [
        Piece("statement", "", start, start, min(start + LONG_LINES // 2, end))
        for first, end in spans
        for start in range(first, end, LONG_LINES // 2)
    ]


def walk(pieces: Sequence[Piece], *owners: Piece) -> Iterator[tuple[Piece, tuple[Piece, ...]]]:
    """Every piece at any depth, with those that enclose it, the outermost first."""
    for piece in pieces:
        yield piece, owners
        yield from walk(piece.members, *owners, piece)


def is_well_formed(path: str, text: str) -> bool:
    language = language_of(path)
    if not language:
        return True
    root = SgRoot(text, language).root()
    # The parser makes up a bracket that is missing, as a node without text.
    empty = root.find_all(regex="^$")
    return not (root.find(kind="ERROR") or any(not node.is_named() for node in empty))


def _shape_of(text: str) -> str:
    return "".join("x" if line.strip() else " " for line in text.split("\n"))


def _pieces(block: SgNode) -> list[Piece]:
    pieces: list[Piece] = []
    last = block  # the node of the last piece
    for node in block.named_children():
        start, end = lines_of(node)
        if pieces and start < pieces[-1].end:  # it shares a line with the one before
            pieces[-1] = (
                pieces[-1]
                if _REMARK.search(node.kind())
                else Piece("statement", "", pieces[-1].start, pieces[-1].code_start, end)
            )
            continue
        core, above = _core(node), start
        kind, name = _classify(node, core)
        if (
            pieces
            and pieces[-1].kind == "remark"
            and pieces[-1].end == start
            and kind != "import"
            and not _stands_apart(last)
        ):
            above = pieces.pop().start
        last, docstring = node, _docstring(core)
        is_class = bool(_HOLDS_MEMBERS.search(core.kind())) or name.startswith("describe ")
        is_divided = is_class or end - start - len(docstring) > LONG_LINES
        body = _body(core) if kind != "remark" else None
        members = _pieces(body) if body and is_divided else []
        members = [member for member in members if member.start > start]
        pieces.append(
            Piece(
                kind, name, above, start, end, members, docstring, is_class, variant_of(node, core)
            )
        )
    return pieces


def lines_of(node: SgNode) -> tuple[int, int]:
    span = node.range()
    return span.start.line, span.end.line + (span.end.column > 0)


def _core(node: SgNode) -> SgNode:
    """What a decorator, an `export` or a `const` wraps."""
    inner = node.field("definition") or node.field("declaration")
    if inner is None and re.search("expression_statement|_declaration", node.kind()):
        children = node.named_children()
        inner = children[0] if len(children) == 1 and not node.field("name") else None
    return _core(inner) if inner else node


def _classify(node: SgNode, core: SgNode) -> tuple[Kind, str]:
    value = core.field("value") or core.field("right")
    if _IMPORT.search(node.kind()) or (value and value.text().startswith("require(")):
        return "import", ""
    if _REMARK.search(node.kind()) or core.kind() == "string":
        return "remark", ""
    if core.kind() == "call_expression" and (label := LABELLED_CALL.match(core.text())):
        return "definition", f"{label[1]} {label[3]}"
    if _DEFINITION.search((value or core).kind()) and (name := _name(core)):
        return "definition", name
    if re.search("^assignment|declarat|_item|_spec|field_def", core.kind()) and (
        name := _name(core)
    ):
        return "variable", name
    return "statement", ""


def variant_of(node: SgNode, core: SgNode) -> str:
    if receiver := core.field("receiver"):
        return "".join(re.findall(r"\w+", receiver.text().partition("[")[0])[-1:])
    if core.kind() == "impl_item":
        return core.text().partition("{")[0].strip()
    accessor = _ACCESSOR.search(node.text()[:200])
    return accessor[1] or accessor[2] if accessor else ""


def _stands_apart(remark: SgNode) -> bool:
    """A docstring or a shebang is about what holds it, and not about what follows."""
    return _core(remark).kind() == "string" or remark.text().startswith("#!")


def _name(node: SgNode) -> str:
    return named.text() if (named := name_node(node)) else ""


def name_node(node: SgNode) -> SgNode | None:
    if _NAME.fullmatch(node.text()[:200]) and lines_of(node)[1] - lines_of(node)[0] == 1:
        return node
    inner = next(filter(None, map(node.field, _NAME_FIELDS)), None)
    inner = inner or next((c for c in node.named_children() if _HOLDS_NAME.search(c.kind())), None)
    return name_node(inner) if inner else None


def _body(node: SgNode) -> SgNode | None:
    """Its own, or that of the callback, branch or literal that makes up most of it."""
    while not (body := node.field("body") or node.field("consequence")):
        children = node.named_children()
        largest = max(children, key=lambda child: len(child.text()), default=None)
        if largest is None or len(largest.text()) * 2 < len(node.text()):
            return node if len(children) > 1 else None
        node = largest
    return body


def _docstring(node: SgNode) -> range:
    body = node.field("body")
    first = next(iter(body.named_children()), None) if body else None
    if first and _core(first).kind() == "string" and lines_of(first)[0] > lines_of(node)[0]:
        return range(*lines_of(first))
    return range(0)
