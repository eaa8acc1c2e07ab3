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


_CREATE = {"path": "src/one.py", "content": "x = 1\n"}
_EDIT = {"path": "lib/calc.js", "old_string": "return n * 2;", "new_string": "return n / 2;"}

EXAMPLES = [
    Example("Hello", [], "Hello! What shall we work on?"),
    Example(
        "Make src/one.py containing x = 1",
        [Step("write_files", {"files": [_CREATE]}, "Created src/one.py.")],
        "I created src/one.py.",
    ),
    Example(
        "What is the port in app.ini?",
        [Step("read_files", {"paths": ["app.ini"]}, "port = 80")],
        "The port is 80.",
    ),
    Example(
        "Run python src/one.py",
        [Step("command", {"command": "python src/one.py"}, "(no output)")],
        "It ran and printed nothing.",
    ),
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
            Step("edit_files", {"files": [_EDIT]}, "Edited lib/calc.js."),
        ],
        "half() multiplied by two. It now divides.",
    ),
]
