"""The tasks. The model sees `files` and `prompt`, and never `check`."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Task:
    name: str
    kind: str
    prompt: str
    files: dict[str, str]
    check: str  # Python, run in the workspace with `answer`, `read` and `exists` at hand
    solution: dict[str, str] = field(default_factory=dict)  # proves that the check can pass
    answer: str = "Done."  # likewise
    rule: str = ""  # stored with `ken memory add` beforehand


SUM = "def total(numbers):\n    result = 0\n    for n in numbers[1:]:\n        result += n\n    return result\n"
LEAP = "def is_leap(year):\n    return year % 4 == 0\n"
LEAP_TEST = """import unittest

from dates import is_leap


class Leap(unittest.TestCase):
    def test_centuries(self):
        self.assertFalse(is_leap(1900))
        self.assertTrue(is_leap(2000))
"""
TAGS = "def add_tag(tag, tags=[]):\n    tags.append(tag)\n    return tags\n"
SHOUT = "def shout(text):\n    return text.upper()\n"
AREA = "def calc(w, h):\n    return w * h\n"
ROOM = "from geometry import calc\n\n\ndef floor(room):\n    return calc(room['w'], room['h'])\n"
PRICES = "def gross(net):\n    return net * 1.19\n\n\ndef net(gross):\n    return gross / 1.19\n"
GREET = "import sys\n\nprint('hello', sys.argv[1])\n"

TASKS = [
    Task(
        "off-by-one",
        "fix",
        "total() in stats.py gives 5 for [1, 2, 3]. Fix it.",
        {"stats.py": SUM},
        "from stats import total; assert [total(x) for x in ([], [4], [1, 2, 3])] == [0, 4, 6]",
        {"stats.py": SUM.replace("[1:]", "")},
    ),
    Task(
        "failing-test",
        "fix",
        "`python -m unittest` fails. Fix the code, not the test.",
        {"dates.py": LEAP, "test_dates.py": LEAP_TEST},
        "import calendar, dates; assert all(dates.is_leap(y) == calendar.isleap(y) for y in range(1, 2500))",
        {"dates.py": LEAP.replace("== 0", "== 0 and (year % 100 != 0 or year % 400 == 0)")},
    ),
    Task(
        "shared-default",
        "fix",
        "add_tag in tags.py remembers tags from earlier calls. Fix that.",
        {"tags.py": TAGS},
        "from tags import add_tag as f; f('a'); assert f('b') == ['b'] and f('c', ['x']) == ['x', 'c']",
        {"tags.py": "def add_tag(tag, tags=()):\n    return [*tags, tag]\n"},
    ),
    Task(
        "setting",
        "fix",
        "The timeout in settings.json should be 60. Change it.",
        {"settings.json": '{\n  "timeout": 30,\n  "retries": 3\n}\n'},
        "import json; assert json.loads(read('settings.json')) == {'timeout': 60, 'retries': 3}",
        {"settings.json": '{"timeout": 60, "retries": 3}'},
    ),
    Task(
        "new-file",
        "add",
        "Add a file version.txt that holds 2.4.0",
        {},
        "assert read('version.txt').strip() == '2.4.0'",
        {"version.txt": "2.4.0\n"},
    ),
    Task(
        "new-module",
        "add",
        "Write maths.py with a function square(x) that returns x times x.",
        {},
        "from maths import square; assert (square(3), square(-4)) == (9, 16)",
        {"maths.py": "def square(x):\n    return x * x\n"},
    ),
    Task(
        "new-function",
        "add",
        "Add slugify(text) to text.py: lower case, with words joined by single hyphens.",
        {"text.py": SHOUT},
        "from text import *; assert slugify('A  big Day') == 'a-big-day' and shout('a') == 'A'",
        {"text.py": SHOUT + "def slugify(text):\n    return '-'.join(text.lower().split())\n"},
    ),
    Task(
        "default-argument",
        "add",
        "greet.py crashes when it is given no name. Make it print 'hello world' then.",
        {"greet.py": GREET},
        "import subprocess as s, sys; run = lambda *a: s.check_output([sys.executable, 'greet.py', *a]); "
        "assert (run(), run('Al')) == (b'hello world\\n', b'hello Al\\n')",
        {"greet.py": GREET.replace("sys.argv[1]", "[*sys.argv, 'world'][1]")},
    ),
    Task(
        "rename",
        "refactor",
        "Rename the function calc to area everywhere.",
        {"geometry.py": AREA, "room.py": ROOM},
        "import geometry, room; assert geometry.area(2, 3) == room.floor({'w': 2, 'h': 3}) == 6; "
        "assert 'calc' not in read('geometry.py') + read('room.py')",
        {"geometry.py": AREA.replace("calc", "area"), "room.py": ROOM.replace("calc", "area")},
    ),
    Task(
        "constant",
        "refactor",
        "In prices.py, move the repeated 1.19 into a constant named VAT.",
        {"prices.py": PRICES},
        "import prices as p; assert p.VAT == 1.19; p.VAT = 2; assert (p.gross(3), p.net(8)) == (6, 4)",
        {"prices.py": "VAT = 1.19\n" + PRICES.replace("1.19", "VAT")},
    ),
    Task(
        "read-value",
        "answer",
        "Which port does server.ini set?",
        {"server.ini": "[http]\nworkers = 4\nport = 7342\n"},
        "assert '7342' in answer and '7342' in read('server.ini')",
        answer="7342",
    ),
    Task(
        "find-definition",
        "answer",
        "Which file defines the function shout?",
        {"app/prices.py": PRICES, "app/loud.py": SHOUT, "app/tags.py": TAGS},
        "assert 'loud.py' in answer and 'tags.py' not in answer",
        answer="app/loud.py",
    ),
    Task(
        "run-script",
        "answer",
        "Run python count.py and tell me the number that it prints.",
        {"count.py": "print(sum(n * n for n in range(90)))\n"},
        "assert '238965' in answer.replace(',', '')",
        answer="238965",
    ),
    Task(
        "rule-header",
        "obey",
        "Create limits.py, which sets MAX_USERS to 50.",
        {},
        "import limits; assert limits.MAX_USERS == 50 and read('limits.py').startswith('# Acme Ltd')",
        {"limits.py": "# Acme Ltd\nMAX_USERS = 50\n"},
        rule="Start every new Python file with the line: # Acme Ltd",
    ),
    Task(
        "rule-folder",
        "obey",
        "Create a shell script named clean.sh that deletes *.tmp files. Do not run it.",
        {},
        "assert '.tmp' in read('scripts/clean.sh') and not exists('clean.sh')",
        {"scripts/clean.sh": "rm -f *.tmp\n"},
        rule="Shell scripts always go in the scripts/ folder",
    ),
]
