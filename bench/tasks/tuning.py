"""The tasks that the guide was tuned on. A model wrote them."""

from bench.tasks.task import Task, planted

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
TEENS = ("if numstr[-2] == '1':", "if numstr[-2] == '0':")
GREET = "import sys\n\nprint('hello', sys.argv[1])\n"


def _real(
    name: str, prompt: str, package: str, path: str, bug: tuple[str, str], tests: str
) -> Task:
    """A bug planted in a real project, whose own tests are the check."""
    check = f"subprocess.run({f'pytest -q {tests}'!r}, shell=True, check=True)"
    return planted(name, prompt, package, path, bug, check)


TUNING = [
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
        "find-definition",
        "answer",
        "Which file defines the function shout?",
        {"app/prices.py": PRICES, "app/loud.py": SHOUT, "app/tags.py": TAGS},
        "assert 'loud.py' in answer and 'tags.py' not in answer",
        answer="app/loud.py",
    ),
    _real(
        "real-failing-test",
        "fix the failing test",
        "toolz==1.1.0",
        "toolz/itertoolz.py",
        ("itertools.islice(seq, 0, None, n)", "itertools.islice(seq, 1, None, n)"),
        "toolz/tests/test_itertoolz.py",
    ),
    _real(
        "real-named-command",
        "`pytest -q tests/test_more.py -k Strip` fails since my last commit. Can you sort it out?",
        "more-itertools==10.8.0",
        "more_itertools/more.py",
        (
            "            yield from cache\n            cache_clear()\n",
            "            yield from cache\n",
        ),
        "tests/test_more.py -k 'Strip or Padded or Split'",
    ),
    Task(
        "real-symptom",
        "fix",
        "Ordinal numbers are wrong for the teens: I get 11st and 12nd.",
        {"boltons/strutils.py": TEENS},
        "from boltons.strutils import ordinalize as f, slugify; assert slugify('A b') == 'a_b'; "
        "assert [f(n) for n in (1, 11, 22, 101, 113)] == ['1st', '11th', '22nd', '101st', '113th']",
        {"boltons/strutils.py": TEENS[::-1]},
        package="boltons==26.0.0",
    ),
    _real(
        "real-method",
        "With IntRange(0, 5, clamp=True), a value above the maximum comes out as 0 instead of 5.",
        "click==8.3.0",
        "src/click/types.py",
        ("self._clamp(self.max, -1, self.max_open)", "self._clamp(self.min, -1, self.max_open)"),
        "tests/test_types.py",
    ),
]
