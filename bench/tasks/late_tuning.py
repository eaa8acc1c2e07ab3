"""More tasks that were in view while tuning. A model wrote them."""

from bench.tasks.task import SUITE, Task, node_check

LOAN = """from dataclasses import dataclass
from datetime import date


@dataclass
class Loan:
    title: str
    due: date
    returned: date

    def days_late(self):
        return abs((self.returned - self.due).days)
"""
FINES = """CENTS_PER_DAY = 20
MOST_CENTS = 500


def fine(loan):
    return min(loan.days_late() * CENTS_PER_DAY, MOST_CENTS)


def owed(loans):
    return sum(fine(loan) for loan in loans)
"""

LABELS = """def address_lines(customer):
    lines = [customer["name"], customer["street"]]
    lines.append("Flat " + customer["flat"])
    lines.append(customer["town"].upper())
    return lines


def label(customer):
    return "\\n".join(address_lines(customer))
"""
PRINT_LABELS = """import json

from labels import label

with open("customers.json") as file:
    for customer in json.load(file):
        print(label(customer))
"""
CUSTOMERS = """[
  {"name": "Ada Roy", "street": "4 Mill Lane", "flat": "2B", "town": "Leek"},
  {"name": "Tom Oke", "street": "9 Quay Road", "town": "Looe"}
]
"""
TRACEBACK = """Traceback (most recent call last):
  File "print_labels.py", line 7, in <module>
    print(label(customer))
  File "labels.py", line 9, in label
    return "\\n".join(address_lines(customer))
  File "labels.py", line 3, in address_lines
    lines.append("Flat " + customer["flat"])
KeyError: 'flat'

Not everyone lives in a flat. That line should just be left off the label for them."""

STATS = """def mean(values):
    return sum(values) / len(values)


def median(values):
    ordered = sorted(values)
    middle = len(ordered) // 2
    return ordered[middle]


def spread(values):
    return max(values) - min(values)
"""
STATS_TEST = """from laps.stats import mean, median


def test_mean():
    assert mean([60, 62, 67]) == 63


def test_median_of_three_laps():
    assert median([67, 60, 62]) == 62


def test_median_of_four_laps():
    assert median([70, 60, 64, 62]) == 63
"""

SCORES = """function topScores(scores, count) {
  return [...scores].sort().reverse().slice(0, count);
}

function totalScore(scores) {
  return scores.reduce((sum, score) => sum + score, 0);
}

module.exports = { topScores, totalScore };
"""
BOARD = """const { topScores } = require("./scores");

function podium(scores) {
  return topScores(scores, 3).map((score, index) => `${index + 1}. ${score}`);
}

module.exports = { podium };
"""

NAMES = '''IMAGE_TYPES = {"jpg", "png", "gif"}


def extension(filename):
    """The file's type in lower case and without the dot, or "" if it has none."""
    if "." not in filename:
        return ""
    return filename.split(".")[1].lower()


def is_image(filename):
    return extension(filename) in IMAGE_TYPES
'''
SORTER = """from inbox.names import is_image


def folder_for(filename):
    return "pictures" if is_image(filename) else "other"
"""

TABLE = """def to_text(header, rows):
    lines = [",".join(header)]
    for row in rows:
        lines.append(",".join(str(cell) for cell in row))
    return "\\n".join(lines)


def column(header, rows, name):
    return [row[header.index(name)] for row in rows]
"""
HARVEST = """from table import to_text


def report(weights):
    return to_text(["crop", "kg"], sorted(weights.items()))
"""

ROUTE = """function totalDistance(legs) {
  return legs.reduce((sum, leg) => sum + leg.km, 0);
}

function stops(legs) {
  return legs.map((leg) => leg.to);
}

module.exports = { totalDistance, stops };
"""
TRIP = """const { totalDistance, stops } = require("./src/route");

const legs = [{ to: "Ghent", km: 56 }, { to: "Bruges", km: 44 }];
console.log(stops(legs).join(" > "), totalDistance(legs));
"""

PAY = """def overtime_hours(hours):
    return max(0, hours - 38)


def weekly_pay(hours, rate):
    return min(hours, 38) * rate + overtime_hours(hours) * rate * 1.5


def is_part_time(hours):
    return hours < 38
"""
PAYSLIP = """from pay import weekly_pay


def payslip(name, hours, rate):
    return f"{name}: {weekly_pay(hours, rate):.2f}"
"""

SERVE = """import os

from kiosk import defaults


def listen_port():
    return int(os.environ.get(defaults.PORT_VARIABLE, defaults.PORT))


def metrics_port():
    return int(os.environ.get(defaults.METRICS_VARIABLE, defaults.METRICS_PORT))
"""
KIOSK_DEFAULTS = """PORT = 8140
PORT_VARIABLE = "KIOSK_FRONT_DOOR"
METRICS_PORT = 9310
METRICS_VARIABLE = "KIOSK_STATS_PORT"
"""

UNITS = """def cups_to_ml(cups):
    return cups * 240


def ounces_to_grams(ounces):
    return ounces * 28.35
"""

LATE_TUNING = [
    Task(
        "early-return-fined",
        "fix",
        "A member brought a book back three days early and was fined 60 cents for it. "
        "Only late returns should cost anything.",
        {"lending/__init__.py": "", "lending/loan.py": LOAN, "lending/fines.py": FINES},
        """
from datetime import date, timedelta
from lending.fines import fine, owed
from lending.loan import Loan
due = date(2024, 5, 10)
loans = [Loan("Emma", due, due + timedelta(days)) for days in (-40, -3, 0, 1, 4, 90)]
assert [fine(loan) for loan in loans] == [0, 0, 0, 20, 80, 500]
assert owed(loans) == 600 and loans[4].days_late() == 4
""",
        {"lending/loan.py": ("abs(", "max(0, ")},
    ),
    Task(
        "label-without-flat",
        "fix",
        TRACEBACK,
        {"labels.py": LABELS, "print_labels.py": PRINT_LABELS, "customers.json": CUSTOMERS},
        r"""
from labels import address_lines, label
customer = {"name": "N", "street": "S", "town": "Ely"}
assert label(customer) == "N\nS\nELY"
assert address_lines({**customer, "flat": "7"}) == ["N", "S", "Flat 7", "ELY"]
printed = subprocess.check_output([sys.executable, "print_labels.py"])
assert printed == b"Ada Roy\n4 Mill Lane\nFlat 2B\nLEEK\nTom Oke\n9 Quay Road\nLOOE\n"
""",
        {
            "labels.py": (
                '    lines.append("Flat "',
                '    if "flat" in customer:\n        lines.append("Flat "',
            )
        },
    ),
    Task(
        "lap-median-test",
        "fix",
        "I get one failure from python -m pytest tests/test_stats.py, can you sort it out?",
        {"laps/__init__.py": "", "laps/stats.py": STATS, "tests/test_stats.py": STATS_TEST},
        """
from laps.stats import mean, median, spread
values = [20, 1, 2, 5]
assert median(values) == 3.5 and values == [20, 1, 2, 5]
assert median([4]) == 4 and median([1, 2]) == 1.5 and median([9, 1, 30, 2, 3]) == 3
assert mean(values) == 7 and spread(values) == 19
"""
        + SUITE,
        {
            "laps/stats.py": (
                "return ordered[middle]",
                "return (ordered[middle] + ordered[~middle]) / 2",
            )
        },
    ),
    Task(
        "podium-order",
        "fix",
        "topScores([95, 100, 8], 2) gives me [95, 8]. I expected [100, 95].",
        {"scores.js": SCORES, "board.js": BOARD},
        node_check("""
const { topScores, totalScore } = require('./scores');
const { podium } = require('./board');
const scores = [9, 1200, 85, 300, 85];
assert.deepStrictEqual(topScores(scores, 4), [1200, 300, 85, 85]);
assert.deepStrictEqual(scores, [9, 1200, 85, 300, 85]);
assert.deepStrictEqual(podium([7, 10]), ['1. 10', '2. 7']);
assert.deepStrictEqual([topScores([], 2), totalScore(scores)], [[], 1679]);
"""),
        {"scores.js": (".sort()", ".sort((a, b) => a - b)")},
    ),
    Task(
        "dotted-file-names",
        "fix",
        "beach.2023.jpg gets filed under other instead of pictures. I think extension() in "
        "inbox/names.py trips over names with more than one dot.",
        {"inbox/__init__.py": "", "inbox/names.py": NAMES, "inbox/sorter.py": SORTER},
        """
from inbox.names import extension
from inbox.sorter import folder_for
names = ["beach.2023.jpg", "a.b.c.PNG", "cat.gif", "README", "scan.jpg.txt"]
assert [extension(name) for name in names] == ["jpg", "png", "gif", "", "txt"]
assert [folder_for(name) for name in names] == ["pictures"] * 3 + ["other"] * 2
""",
        {"inbox/names.py": ("[1]", "[-1]")},
    ),
    Task(
        "table-separator",
        "add",
        "Our German customers want semicolons in the export. Let to_text take an optional "
        "separator argument, with a comma still being the default.",
        {"table.py": TABLE, "harvest.py": HARVEST},
        r"""
from harvest import report
from table import column, to_text
header, rows = ["a", "b"], [[1, "2,5"], [3, 4]]
assert to_text(header, rows, separator=";") == "a;b\n1;2,5\n3;4"
assert to_text(header, [], separator="|") == "a|b"
assert report({"rye": 2, "oats": 5}) == "crop,kg\noats,5\nrye,2"
assert column(header, rows, "a") == [1, 3]
""",
        {
            "table.py": TABLE.replace('",".join', "separator.join").replace(
                "(header, rows):", '(header, rows, separator=","):'
            )
        },
    ),
    Task(
        "longest-leg",
        "add",
        "In src/route.js, write and export longestLeg(legs). It returns the leg with the most km, "
        "or null when there are no legs.",
        {"src/route.js": ROUTE, "trip.js": TRIP},
        node_check("""
const { longestLeg, totalDistance, stops } = require('./src/route');
const legs = [{ to: 'A', km: 9 }, { to: 'B', km: 120 }, { to: 'C', km: 30 }];
assert.deepStrictEqual(longestLeg([...legs]), { to: 'B', km: 120 });
assert.deepStrictEqual(longestLeg([legs[0]]), { to: 'A', km: 9 });
assert.strictEqual(longestLeg([]), null);
assert.deepStrictEqual([totalDistance(legs), stops(legs)], [159, ['A', 'B', 'C']]);
require('./trip');
"""),
        {
            "src/route.js": (
                "module.exports = { ",
                """function longestLeg(legs) {
  return legs.reduce((best, leg) => (best && best.km >= leg.km ? best : leg), null);
}

module.exports = { longestLeg, """,
            )
        },
    ),
    Task(
        "name-the-working-week",
        "refactor",
        "The number 38 is repeated all over pay.py. Put it in a module-level FULL_WEEK_HOURS and "
        "use that instead, no change in behaviour.",
        {"pay.py": PAY, "payslip.py": PAYSLIP},
        """
import ast, pay
from payslip import payslip
assert pay.FULL_WEEK_HOURS == 38 and payslip("Jo", 40, 10) == "Jo: 410.00"
assert [pay.overtime_hours(h) for h in (20, 41)] == [0, 3] and pay.weekly_pay(20, 10) == 200
assert pay.is_part_time(37) and not pay.is_part_time(38)
tree = ast.parse(read("pay.py"))
for node in ast.walk(tree):
    if isinstance(node, ast.Constant) and node.value == 38:
        node.value = 30
        break
changed = {}
exec(compile(tree, "pay.py", "exec"), changed)
assert changed["FULL_WEEK_HOURS"] == 30 and changed["weekly_pay"](40, 10) == 450
assert not changed["is_part_time"](30)
""",
        {"pay.py": "FULL_WEEK_HOURS = 38\n\n\n" + PAY.replace("38", "FULL_WEEK_HOURS")},
    ),
    Task(
        "which-port-variable",
        "answer",
        "Which environment variable do I set to change what listen_port() returns?",
        {"kiosk/__init__.py": "", "kiosk/serve.py": SERVE, "kiosk/defaults.py": KIOSK_DEFAULTS},
        """
assert "KIOSK_FRONT_DOOR" in answer
assert subprocess.run(["git", "diff", "--quiet", "HEAD"]).returncode == 0
""",
        answer="Set KIOSK_FRONT_DOOR.",
    ),
    Task(
        "rule-annotated-functions",
        "obey",
        "Add fahrenheit_to_celsius(degrees) to units.py, I need it for oven temperatures.",
        {
            "units.py": UNITS,
            "pancakes.py": "from units import cups_to_ml\n\nMILK_ML = cups_to_ml(2)\n",
        },
        """
import pancakes, units
convert = units.fahrenheit_to_celsius
for degrees, celsius in [(212, 100), (32, 0), (356, 180), (-40, -40)]:
    assert abs(convert(degrees) - celsius) < 0.01
assert set(convert.__annotations__) == {"degrees", "return"}
assert pancakes.MILK_ML == 480 and units.ounces_to_grams(2) == 56.7
""",
        {
            "units.py": UNITS
            + "\n\ndef fahrenheit_to_celsius(degrees: float) -> float:\n"
            + "    return (degrees - 32) * 5 / 9\n"
        },
        rule="New functions always get type hints, on the parameters and the return value",
    ),
    Task(
        "sqlparse-utils-test",
        "fix",
        "CI says tests/test_utils.py has a failure. Please fix whatever is causing it.",
        {"sqlparse/utils.py": (""", "'", '`') and val[0]""", """, "'") and val[0]""")},
        """
import sqlparse
from sqlparse.utils import remove_quotes
assert [remove_quotes(q + "a b" + q) for q in ("`", "'", '"', "")] == ["a b"] * 4
assert remove_quotes("`a") == "`a" and remove_quotes("aba") == "aba" and remove_quotes(None) is None
assert sqlparse.parse("`orders`")[0].tokens[0].get_name() == "orders"
"""
        + SUITE,
        {"sqlparse/utils.py": (""", "'") and val[0]""", """, "'", '`') and val[0]""")},
        package="sqlparse==0.5.3",
    ),
    Task(
        "inflect-broken-by-merge",
        "fix",
        "Since the last merge, running pytest gives failures. Track down the bug and fix it "
        "without touching the tests.",
        {"inflect/__init__.py": ("if tens and units:", "if units:")},
        """
import inflect
words = inflect.engine().number_to_words
assert words(105) == "one hundred and five" and words(42) == "forty-two" and words(60) == "sixty"
assert words(7) == "seven" and words(3013) == "three thousand and thirteen"
"""
        + SUITE,
        {
            "inflect/__init__.py": (
                "ten[tens]\n            if units:",
                "ten[tens]\n            if tens and units:",
            )
        },
        package="inflect==5.6.2",
    ),
    Task(
        "inflect-one-errors",
        "fix",
        "My build summary prints '1 errors'. The text comes from p.no('error', n), which is right "
        "for 0 ('no errors') and for 2. Can you fix this in inflect?",
        {
            "inflect/__init__.py": (
                "{count} {self.plural(word, count)}",
                "{count} {self.plural(word)}",
            )
        },
        """
import inflect
p = inflect.engine()
assert [p.no("error", n) for n in (0, 1, 2)] == ["no errors", "1 error", "2 errors"]
assert p.no(" child ", "one") == " one child " and p.no("child", 3) == "3 children"
assert p.no("box") == "no boxes" and p.plural("error") == "errors"
"""
        + SUITE,
        {
            "inflect/__init__.py": (
                "{count} {self.plural(word)}",
                "{count} {self.plural(word, count)}",
            )
        },
        package="inflect==5.6.2",
    ),
    Task(
        "pycparser-lost-step",
        "fix",
        "The C that CGenerator writes has the wrong for loops: `for (i = 0; i < n; i++)` comes "
        "back as `for (i = 0; i < n; i < n)`, so my program never ends.",
        {
            "pycparser/c_generator.py": (
                "if n.next: s += ' ' + self.visit(n.next)",
                "if n.next: s += ' ' + self.visit(n.cond)",
            )
        },
        """
from pycparser import CParser
from pycparser.c_generator import CGenerator
parser = CParser()
for loop in ["for (i = 0; i < n; i++)", "for (;;)", "for (;; i += 2)", "for (; i;)", "while (i)"]:
    assert loop in CGenerator().visit(parser.parse("void f() { %s g(); }" % loop))
"""
        + SUITE,
        {
            "pycparser/c_generator.py": (
                "if n.next: s += ' ' + self.visit(n.cond)",
                "if n.next: s += ' ' + self.visit(n.next)",
            )
        },
        package="pycparser==2.22",
    ),
    Task(
        "pycparser-coord-dict",
        "add",
        "I want to dump source positions as JSON. Give Coord a to_dict() method that returns a "
        "dict with its file, line and column under those keys.",
        {},
        """
from pycparser.plyparser import Coord
assert Coord("a.c", 3, 9).to_dict() == {"file": "a.c", "line": 3, "column": 9}
assert Coord("b.c", 1).to_dict() == {"file": "b.c", "line": 1, "column": None}
assert str(Coord("a.c", 3, 9)) == "a.c:3:9" and str(Coord("b.c", 1)) == "b.c:1"
"""
        + SUITE,
        {
            "pycparser/plyparser.py": (
                "    def __str__(self):",
                "    def to_dict(self):\n"
                "        return {'file': self.file, 'line': self.line, 'column': self.column}\n\n"
                "    def __str__(self):",
            )
        },
        package="pycparser==2.22",
    ),
]
