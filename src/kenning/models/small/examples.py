"""Worked turns for the constrained protocol. Without them, small models answer and never act."""

from typing import Any, NamedTuple


class Step(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    result: str


class Example(NamedTuple):
    request: str
    steps: list[Step]
    answer: str


def _creates(request: str, path: str, content: str) -> Example:
    step = Step("write_files", {"files": [{"path": path, "content": content}]}, f"Created {path}.")
    return Example(request, [step], f"I created {path}.")


def _edit(path: str, old: str, new: str) -> Step:
    edit = {"path": path, "old_string": old, "new_string": new}
    return Step("edit_files", {"files": [edit]}, f"Edited {path}.")


_HELLO = Example("Hello", [], "Hello! What shall we work on?")
_READ = Step("read_files", {"paths": ["app.ini"]}, "port = 80")
_QUESTION = Example("What is the port in app.ini?", [_READ], "The port is 80.")
_RUN = Example(
    "Run python src/one.py",
    [Step("command", {"command": "python src/one.py"}, "(no output)")],
    "It ran and printed nothing.",
)

# One call a turn, and the commonest several times over: a tiny model learns no more than that.
FOR_TINY = [
    _HELLO,
    _creates("Write a file notes.md that says buy milk", "notes.md", "buy milk"),
    _QUESTION,
    _creates("Make src/one.py containing x = 1", "src/one.py", "x = 1"),
    Example(
        "In app.ini, change 80 to 443",
        [_edit("app.ini", "80", "443")],
        "I changed 80 to 443 in app.ini.",
    ),
    _creates("Save the word blue in color.txt", "color.txt", "blue"),
    _RUN,
    _creates("Create todo.txt with the text call Sam", "todo.txt", "call Sam"),
]
FOR_OTHERS = [
    _HELLO,
    _creates("Make src/one.py containing x = 1", "src/one.py", "x = 1\n"),
    _QUESTION,
    _RUN,
    Example(
        "Where is MAX_SIZE used?",
        [Step("search_files", {"pattern": "MAX_SIZE"}, "lib/box.js:4:  return n < MAX_SIZE;")],
        "In lib/box.js, on line 4.",
    ),
    Example(
        "half() in lib/calc.js gives wrong results. Fix it.",
        [
            Step(
                "read_files", {"paths": ["lib/calc.js"]}, "function half(n) {\n  return n * 2;\n}"
            ),
            _edit("lib/calc.js", "return n * 2;", "return n / 2;"),
        ],
        "half() multiplied by two. It now divides.",
    ),
]
