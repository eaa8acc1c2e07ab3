"""What a small model is asked at each step, and the form that its answer must take."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kenning.features.guide.source import fenced
from kenning.models.request import Request
from kenning.models.schemas import exactly
from kenning.protocol.messages import Message, Text

Kind = Literal["question", "chat", "run", "failing_test", "bug", "change", "create", "remove"]
MAX_PATHS = 4
MAX_REASON_CHARACTERS = 300

SYSTEM = "You are Kenning, a careful programmer who works in the user's project."


class Task(Struct, frozen=True):
    """What the model takes a request for."""

    kind: Kind = "question"
    command: str = ""

    @property
    def is_repair(self) -> bool:
        return self.kind in ("failing_test", "bug")


TRIAGE = """Sort each message that a user sent to a coding assistant. Answer in JSON. The kinds:
failing_test: it says that tests fail, or that some command fails.
bug: it describes wrong behaviour or a crash. Any report of a problem is a wish to have it fixed.
change: it wants something added to, altered in or reorganised in the code.
create: it wants a new file.
remove: it wants code taken out of a file.
run: it wants a shell command run, or files moved or deleted.
question: it only asks for information.
chat: a greeting, thanks, or something to remember.
"command" is a shell command that the user wants run, or says fails. Otherwise it is empty."""

_EXAMPLES = [
    ("Where do we check the password?", Task("question")),
    ("half(4) gives 8 rather than 2.", Task("bug")),
    ("Save the word blue in color.txt", Task("create")),
    ("Could Basket get a method that empties it?", Task("change")),
    ("`make check` is red, sort it out", Task("failing_test", "make check")),
    ("Run node build.js and show me its output", Task("run", "node build.js")),
    ("Drop the old_login function", Task("remove")),
    ("Invoices list the oldest order twice. Each should be there once.", Task("bug")),
    ("hello", Task("chat")),
    ("Distances are off: a mile is shown as 16 km", Task("bug")),
    ("Repair the broken unit test", Task("failing_test")),
    ("Make a module that parses dates", Task("create")),
    ("The port in app.ini should be 443", Task("change")),
    ("delete notes.old", Task("run", "rm notes.old")),
    ("Explain what `load()` does when it fails.", Task("question")),
    ("Something is off: some specs do not pass", Task("failing_test")),
    ("With an empty name, saving crashes. Any idea?", Task("bug")),
    ("Totals skip the discount, but the tax is right. Can you fix that in billing?", Task("bug")),
    ("want a counterpart to pack(), so unpack('a,b') -> ['a', 'b']", Task("change")),
    (
        "Our weekly mail has a row for each team. The first row has its total, but all the later "
        "ones repeat it. They should each show their own. Keep the layout as it is.",
        Task("bug"),
    ),
    ("Create todo.md with the text buy milk", Task("create")),
]


def as_triaged(request: str) -> str:
    return f"Message: {request}"


def _as_turns(pairs: Iterable[tuple[str, str]]) -> list[Message]:
    turns = (
        (Message("user", [Text(asked)]), Message("assistant", [Text(said)]))
        for asked, said in pairs
    )
    return list(chain.from_iterable(turns))


TRIAGE_EXAMPLES = _as_turns(
    (as_triaged(request), json.dumps(msgspec.to_builtins(task))) for request, task in _EXAMPLES
)

ANSWER = "Answer briefly from what is shown above, with the actual values and the file's name."
PLAN = "Change nothing yet. Say briefly what you would change, and where."
PICK_PATHS = "Which files must be written to do this? Give their relative paths, in JSON."
PICK_NEW_PATH = "What is the relative path of the file to write? Answer in JSON."
PICK_DOOMED = "Which names does the user want removed? Answer in JSON."
PICK_SUSPECT = "Which function has the bug? Answer in JSON."
FIX_ANY = (
    "The bug is in the code above. Say in one sentence what is wrong. "
    "Then give only the corrected code, with each function whole, in one code block."
)
FIX_ONE = (
    "`{name}` has a bug. Rewrite it so that it works. Give only the corrected code.",
    "This version of `{name}` is wrong: do not copy it. "
    "Write `{name}` anew so that it works, in one code block.",
    "`{name}` has a bug. Say in one sentence what is wrong. "
    "Then give only the corrected `{name}`, in one code block.",
)


def _fix_example(
    request: str, path: str, name: str, code: str, fix: tuple[str, str], before: str = ""
) -> tuple[str, str]:
    question = f"Request: {request}\n\n{FIX_ONE[0].format(name=name)}"
    shown = f"File {path}:\n{fenced(before + code, path)}"
    return f"{shown}\n\n{question}", fenced(code.replace(*fix), path)


# With these, a small model less often writes the function again as it was.
FIX_EXAMPLES = _as_turns(
    [
        _fix_example(
            "The newest item is missing from the list of recent ones.",
            "cart.py",
            "last_items",
            "def last_items(items, count):\n    if count <= 0:\n        return []\n"
            "    return items[-count:-1]",
            (":-1]", ":]"),
        ),
        _fix_example(
            "Deleted users can still be found by their mail address.",
            "users.py",
            "remove",
            "def remove(user):\n    del BY_ID[user.id]",
            ("[user.id]", "[user.id]\n    del BY_MAIL[user.mail]"),
            before="def add(user):\n    BY_ID[user.id] = user\n    BY_MAIL[user.mail] = user\n\n\n",
        ),
        _fix_example(
            "price(1250, 'euro') gives '12 euro', and should give '12.50 euro'.",
            "money.py",
            "price",
            'def price(cents, unit):\n    if unit == "yen":\n        return f"{cents} yen"\n'
            '    return f"{cents // 100} {unit}"',
            ("// 100}", "/ 100:.2f}"),
        ),
        _fix_example(
            "Admins can't edit other people's pages, and owners can't edit their own.",
            "access.js",
            "mayEdit",
            "function mayEdit(user, page) {\n  const isOwner = page.owner === user.id;\n"
            "  return isOwner && user.isAdmin;\n}",
            ("&&", "||"),
        ),
    ]
)
FIX_UNSEEN = "Write the corrected `{name}` of {path}, in one code block."
CHANGE_PART = (
    "Give only the new or changed code of {path}, with each function whole, in one code block."
)
CHANGE_NEW = (
    "Write the new `{name}` for {path}, in one code block. Do not repeat code that stays the same."
)
CHANGE_ONE = (
    "Change `{name}` as the request asks. Give only the code that changes, in one code block."
)
CHANGE_WHOLE = "Give the complete new content of {path}, in one code block."
CREATE = "Give the content of the new file {path} and nothing else, in one code block."
# Without these, a small model writes a program that would make the file.
CREATE_EXAMPLES = _as_turns(
    (f"Request: {request}\n\n{CREATE.format(path=path)}", fenced(content, path))
    for request, path, content in [
        ("Save the word blue in color.txt", "color.txt", "blue"),
        ("Make one.py, which sets x to 1", "one.py", "x = 1"),
        ("Create todo.txt containing call Sam", "todo.txt", "call Sam"),
    ]
)
FIT_USE = "This code in {path} is from before that change:\n{code}\nGive it as it must be now."
FIT_EXAMPLES = _as_turns(
    (
        f"{was}\n{now}\n\nRequest: {request}\n\n{FIT_USE.format(path=path, code=fenced(old, path))}",
        fenced(new, path),
    )
    for was, now, request, path, old, new in [
        (
            "mail.py had: def send(text, to):",
            "mail.py now has: def send(to, text):",
            "Put the address first",
            "shop.py",
            'mail.send(f"Order {n}", user.address)',
            'mail.send(user.address, f"Order {n}")',
        ),
        (
            "db.js had: function get(id) {",
            "db.js now has: function findUser(id) {",
            "Call it findUser",
            "app.js",
            'const { get, put } = require("./db");',
            'const { findUser, put } = require("./db");',
        ),
    ]
)
REPRODUCE = "The file is imported. Print the call that goes wrong, and say what it should give."
REPRODUCE_EXAMPLES = _as_turns(
    (
        f"File {path}:\n{fenced(shown, path)}\n\nRequest: {request}\n\n{REPRODUCE}",
        fenced(code, path),
    )
    for path, shown, request, code in [
        (
            "shop/cart.py",
            "class Cart:\n    def total(self, prices):",
            "A cart with one item is fine, but c.total of 3 and 4 is 4 rather than 7.",
            "c = Cart()\nprint(c.total([3, 4]))  # should be 7",
        ),
        (
            "text.js",
            "function initials(name) {",
            "Ann Lee is shown as 'AN'.",
            'console.log(initials("Ann Lee")); // should be AL',
        ),
    ]
)
CHANGED_LATELY = "It worked until this change, in which - is the old code and + the new:"
TRIED = "This was tried, and did not work:"

_NEW_PATH = r"^\.?[A-Za-z0-9_][A-Za-z0-9_./+@-]{0,120}$"  # not one that starts outside
_BLOCK = re.compile(r"(?ms)^[ \t]*(`{3,})[^\n`]*\n(.*?)^[ \t]*\1[ \t]*$")


TASK_SCHEMA = exactly(kind={"enum": list(get_args(Kind))}, command={"type": "string"})


def with_examples(request: Request, examples: list[Message]) -> Request:
    return replace(request, messages=[*examples, *request.messages], fixed_messages=len(examples))


def pick_schema(key: str, choices: Sequence[str], most: int) -> dict[str, Any]:
    """A list from the choices. With none, of paths that the model makes up."""
    item = {"enum": list(choices)} if choices else {"type": "string", "pattern": _NEW_PATH}
    most = min(most, len(choices) or most)  # or it names one of them again and again
    return exactly(**{key: {"type": "array", "items": item, "minItems": 1, "maxItems": most}})


def code_grammar(
    fence: str, label: str, *, reasons: bool = False, opening: str = "", last: str = ""
) -> str:
    """One code block and nothing after it, in llama.cpp's notation.

    It starts with `opening`, but for imports and remarks, and its last line starts with `last`.
    """
    reason = rf'[A-Z] [^\n]{{10,{MAX_REASON_CHARACTERS}}} "\n\n" ' if reasons else ""
    start = json.dumps(f"{fence}{label}\n")
    if opening:
        start += rf' (("import " | "from " | "# " | "@") [^\n]+ "\n"+){{0,5}} {json.dumps(opening, ensure_ascii=False)}'
    line = rf'("`"{{0,{len(fence) - 1}}} [^`\n] [^\n]*)? "\n"'
    # A token may hold the end of the fence together with the empty line after it.
    lines = rf'line* {json.dumps(last)} [^\n]+ "\n"' if last else "line+"
    return f'root ::= {reason}{start} {lines} "{fence}" "\\n"{{0,2}}\nline ::= {line}'


def code_in(reply: str) -> str:
    """The first whole code block. Empty if there is none, as in a reply that was cut off."""
    found = _BLOCK.search(reply)
    return found[2] if found else ""
