"""More tasks to tune on. A model wrote them."""

from bench.tasks.task import SUITE, Task, node_check, planted

SHELF = '''class Shelf:
    def __init__(self):
        self.jars = []

    def put(self, label, best_before):
        self.jars.append({"label": label, "best_before": best_before})

    def clear_out(self, today):
        """Throws away the jars that are past their date, and returns their labels."""
        thrown = []
        for jar in self.jars:
            if jar["best_before"] < today:
                self.jars.remove(jar)
                thrown.append(jar["label"])
        return thrown
'''
STOCKTAKE = """def stocktake(shelf, today):
    thrown = shelf.clear_out(today)
    return f"{len(shelf.jars)} kept, {len(thrown)} thrown away"
"""
STOCKTAKE_TEST = """from datetime import date

from pantry.shelf import Shelf
from pantry.stocktake import stocktake


def test_all_fresh():
    shelf = Shelf()
    shelf.put("honey", date(2026, 1, 1))
    assert stocktake(shelf, date(2024, 6, 1)) == "1 kept, 0 thrown away"


def test_spring_clean():
    shelf = Shelf()
    shelf.put("pesto", date(2024, 2, 1))
    shelf.put("chutney", date(2024, 3, 1))
    shelf.put("honey", date(2026, 1, 1))
    assert stocktake(shelf, date(2024, 6, 1)) == "1 kept, 2 thrown away"
"""

GAUGE = '''import csv


def monthly_totals(path):
    """Millimetres of rain by month, such as {"2024-03": 12.5}."""
    totals = {}
    with open(path, newline="") as file:
        for row in csv.DictReader(file):
            month = row["day"][:7]
            totals[month] = totals.get(month, 0) + row["mm"]
    return totals
'''
RAIN_REPORT = """import sys

from gauge import monthly_totals

for month, total in monthly_totals(sys.argv[1]).items():
    print(f"{month}: {total:.1f} mm")
"""
RAIN = """day,mm
2024-03-02,4
2024-03-19,8.5
2024-04-01,0
2024-04-11,2.2
"""
RAIN_TRACEBACK = """$ python report.py rain.csv
Traceback (most recent call last):
  File "report.py", line 5, in <module>
    for month, total in monthly_totals(sys.argv[1]).items():
  File "gauge.py", line 10, in monthly_totals
    totals[month] = totals.get(month, 0) + row["mm"]
TypeError: unsupported operand type(s) for +: 'int' and 'str'

can you get this working?"""

FILL = """function fill(template, values) {
  let text = template;
  for (const [key, value] of Object.entries(values)) {
    text = text.replace(`{${key}}`, String(value));
  }
  return text;
}

module.exports = { fill };
"""
REMINDER = """const { fill } = require("./fill");

const REMINDER = "{pet} is due for a check-up on {day}. Please bring {pet} in before noon.";

function reminder(visit) {
  return fill(REMINDER, { pet: visit.pet, day: visit.day });
}

module.exports = { reminder };
"""

COLOURS = '''def hex_to_rgb(code):
    """Turns "#ff8000" into (255, 128, 0)."""
    digits = code.lstrip("#")
    return tuple(int(digits[i : i + 2], 16) for i in (0, 2, 4))


def darken(rgb, factor):
    return tuple(round(channel * factor) for channel in rgb)
'''
THEME = """from palette.colours import darken, hex_to_rgb

ACCENT = "#ff8000"


def hover_colour():
    return darken(hex_to_rgb(ACCENT), 0.8)
"""

JOURNAL = """ENTRIES = []


def record(message, level):
    ENTRIES.append(f"[{level.upper()}] {message}")
"""
FIRING = """from kiln.journal import record


def start(target):
    record(f"heating to {target}", "info")
    if target > 1300:
        record("above the rated maximum", "warning")
"""
DOOR = """from kiln import journal


def unlock(temperature):
    if temperature > 80:
        journal.record("too hot to open", "error")
        return False
    return True
"""

LOGIN = """from portal.lockout import note_failure
from portal.settings import SESSION_MINUTES


def log_in(account, code, now):
    if now < account.blocked_until:
        return None
    if not account.accepts(code):
        note_failure(account, now)
        return None
    account.failures = 0
    return {"user": account.name, "expires": now + SESSION_MINUTES * 60}
"""
LOCKOUT = """from portal import settings


def note_failure(account, now):
    account.failures += 1
    if account.failures >= settings.STRIKES:
        account.blocked_until = now + settings.COOL_OFF_MINUTES * 60
        account.failures = 0
"""
PORTAL_SETTINGS = """SESSION_MINUTES = 90
RESET_LINK_MINUTES = 20
COOL_OFF_MINUTES = 35
STRIKES = 4
"""

COMPOSE = """services:
  web:
    build: .
    ports:
      - "8080:8080"
    environment:
      LOG_LEVEL: info
  worker:
    build: .
    command: python worker.py
    environment:
      LOG_LEVEL: info
      BATCH_SIZE: "50"
"""
DOCKERFILE = """FROM python:3.12-slim
WORKDIR /app
COPY . .
CMD ["python", "-m", "http.server", "8080"]
"""
WORKER = """import logging
import os

logging.basicConfig(level=os.environ["LOG_LEVEL"].upper())
logging.info("batches of %s", os.environ["BATCH_SIZE"])
"""

PLAYLIST = """function totalSeconds(tracks) {
  return tracks.reduce((sum, track) => sum + track.seconds, 0);
}

function titles(tracks) {
  return tracks.map((track) => track.title);
}

module.exports = { totalSeconds, titles };
"""


def _suite(*tests: str) -> str:
    """The part of a check that runs some of a package's own tests."""
    command = ["-m", "pytest", "-q", "-x", *tests]
    return f"assert subprocess.run([sys.executable, *{command!r}]).returncode == 0\n"


PRACTICE_MIXED: list[Task] = [
    Task(
        "spring-clean-test",
        "fix",
        "One of the two pantry tests is failing (test_spring_clean). The numbers it expects are "
        "right, so please get it passing.",
        {
            "pantry/__init__.py": "",
            "pantry/shelf.py": SHELF,
            "pantry/stocktake.py": STOCKTAKE,
            "tests/test_stocktake.py": STOCKTAKE_TEST,
        },
        """
from datetime import date
from pantry.shelf import Shelf
shelf = Shelf()
for label, day in zip("abcdefg", (1, 2, 3, 20, 10, 4, 5)):
    shelf.put(label, date(2024, 6, day))
assert sorted(shelf.clear_out(date(2024, 6, 10))) == list("abcfg")
assert [jar["label"] for jar in shelf.jars] == ["d", "e"]
assert shelf.clear_out(date(2024, 6, 10)) == []
"""
        + SUITE,
        {"pantry/shelf.py": ("in self.jars:", "in list(self.jars):")},
    ),
    Task(
        "rainfall-type-error",
        "fix",
        RAIN_TRACEBACK,
        {"gauge.py": GAUGE, "report.py": RAIN_REPORT, "rain.csv": RAIN},
        r"""
import tempfile
from gauge import monthly_totals
printed = subprocess.check_output([sys.executable, "report.py", "rain.csv"], text=True)
assert printed == "2024-03: 12.5 mm\n2024-04: 2.2 mm\n"
with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
    file.write("day,mm\n2023-11-01,0.5\n2023-12-01,7\n2023-11-30,10\n")
    file.flush()
    assert monthly_totals(file.name) == {"2023-11": 10.5, "2023-12": 7}
""",
        {"gauge.py": ('row["mm"]', 'float(row["mm"])')},
    ),
    Task(
        "placeholder-left-in-reminder",
        "fix",
        'A customer got this text from us: "Biscuit is due for a check-up on Friday. Please bring '
        '{pet} in before noon." The name should be in both places. Keep the wording as it is.',
        {"src/fill.js": FILL, "src/reminder.js": REMINDER},
        node_check("""
const { fill } = require('./src/fill');
const { reminder } = require('./src/reminder');
assert.strictEqual(
  reminder({ pet: 'Mochi', day: 'Monday' }),
  'Mochi is due for a check-up on Monday. Please bring Mochi in before noon.',
);
assert.strictEqual(fill('{a}{b} {a} {b}{a}', { a: 'x', b: 0 }), 'x0 x 0x');
assert.strictEqual(fill('a plain b', { a: 'x' }), 'a plain b');
"""),
        {"src/fill.js": ("text.replace(", "text.replaceAll(")},
    ),
    Task(
        "colour-back-to-hex",
        "add",
        "need the opposite of hex_to_rgb, next to it. rgb_to_hex((255, 128, 0)) -> '#ff8000'",
        {"palette/__init__.py": "", "palette/colours.py": COLOURS, "palette/theme.py": THEME},
        """
from palette.colours import hex_to_rgb, rgb_to_hex
from palette.theme import hover_colour
codes = {(255, 128, 0): "#ff8000", (0, 0, 0): "#000000", (1, 10, 171): "#010aab"}
assert all(rgb_to_hex(rgb) == code and hex_to_rgb(code) == rgb for rgb, code in codes.items())
assert rgb_to_hex(hover_colour()) == "#cc6600"
""",
        {
            "palette/colours.py": COLOURS
            + "\n\ndef rgb_to_hex(rgb):\n"
            + '    return "#" + "".join(f"{channel:02x}" for channel in rgb)\n'
        },
    ),
    Task(
        "level-comes-first",
        "refactor",
        "I keep getting the arguments of record() the wrong way round. Change it to "
        "record(level, message) and fix up everything that calls it.",
        {
            "kiln/__init__.py": "",
            "kiln/journal.py": JOURNAL,
            "kiln/firing.py": FIRING,
            "kiln/door.py": DOOR,
        },
        """
from kiln import door, firing, journal
journal.record("debug", "by position")
journal.record(message="by name", level="debug")
firing.start(1350)
assert door.unlock(20) is True and door.unlock(200) is False
assert journal.ENTRIES == [
    "[DEBUG] by position",
    "[DEBUG] by name",
    "[INFO] heating to 1350",
    "[WARNING] above the rated maximum",
    "[ERROR] too hot to open",
]
""",
        {
            "kiln/journal.py": ("message, level", "level, message"),
            "kiln/firing.py": FIRING.replace(
                'f"heating to {target}", "info"', '"info", f"heating to {target}"'
            ).replace(
                '"above the rated maximum", "warning"', '"warning", "above the rated maximum"'
            ),
            "kiln/door.py": ('"too hot to open", "error"', '"error", "too hot to open"'),
        },
    ),
    Task(
        "how-long-locked-out",
        "answer",
        "Support is asking: after too many failed logins, how many minutes does someone have to "
        "wait before they can try again?",
        {
            "portal/__init__.py": "",
            "portal/login.py": LOGIN,
            "portal/lockout.py": LOCKOUT,
            "portal/settings.py": PORTAL_SETTINGS,
        },
        r"""
import re
assert re.search(r"(?<!\d)35(?!\d)|thirty.five", answer.lower())
assert subprocess.run(["git", "diff", "--quiet", "HEAD"]).returncode == 0
""",
        answer="They wait 35 minutes, after the fourth failure.",
    ),
    Task(
        "worker-log-level",
        "add",
        "In the compose file, turn the worker's log level up to debug. web should stay on info.",
        {"docker-compose.yml": COMPOSE, "Dockerfile": DOCKERFILE, "worker.py": WORKER},
        """
import yaml
now = yaml.safe_load(read("docker-compose.yml"))
before = yaml.safe_load(subprocess.check_output(["git", "show", "HEAD:docker-compose.yml"]))
assert now["services"]["worker"]["environment"].pop("LOG_LEVEL").lower() == "debug"
del before["services"]["worker"]["environment"]["LOG_LEVEL"]
assert now == before
""",
        {"docker-compose.yml": ("info\n      BATCH_SIZE", "debug\n      BATCH_SIZE")},
    ),
    Task(
        "rule-since-tag",
        "obey",
        "Could playlist.js also export a byArtist(tracks, artist)? It should return the tracks "
        "whose artist field is that artist, in their original order.",
        {"playlist.js": PLAYLIST, "package.json": '{ "name": "playlist", "version": "0.4.0" }\n'},
        node_check(r"""
const { byArtist, titles, totalSeconds } = require('./playlist');
const tracks = [
  { title: 'Tide', artist: 'Okra', seconds: 200 },
  { title: 'Moss', artist: 'Fennel', seconds: 100 },
  { title: 'Dune', artist: 'Okra', seconds: 50 },
];
assert.deepStrictEqual(byArtist(tracks, 'Okra'), [tracks[0], tracks[2]]);
assert.deepStrictEqual(byArtist(tracks, 'Leek'), []);
assert.deepStrictEqual([titles(tracks), totalSeconds(tracks)], [['Tide', 'Moss', 'Dune'], 350]);
const source = require('node:fs').readFileSync('playlist.js', 'utf8');
const comment = /(?:\/\/.*\s*|\/\*(?:(?!\*\/)[^])*\*\/\s*)+/.source;
const definition = /(?:function |const |let |var |\S*exports\.)byArtist/.source;
assert.match(source.match(new RegExp(comment + definition))[0], /@since\s+0\.4/);
"""),
        {
            "playlist.js": (
                "module.exports = { totalSeconds, titles };",
                "/** @since 0.4 */\n"
                "function byArtist(tracks, artist) {\n"
                "  return tracks.filter((track) => track.artist === artist);\n"
                "}\n\n"
                "module.exports = { totalSeconds, titles, byArtist };",
            )
        },
        rule="Put a comment that says @since 0.4 directly above every new function",
    ),
    planted(
        "docutils-utils-tests",
        "CI stops at `python -m pytest test/test_utils`. It passed last week and nobody has "
        "touched those tests. Please track down the cause and fix it.",
        "docutils==0.21.2",
        "docutils/utils/__init__.py",
        ("    width -= len(find_combining_chars(text))", "    width -= len(column_indices(text))"),
        r"""
from docutils import utils
widths = {"": 0, "plain": 5, "e\u0301": 1, "a\u0308o\u0308u": 3, "\u65e5\u672c": 4}
assert {text: utils.column_width(text) for text in widths} == widths
assert utils.column_indices("a\u0308bc") == [0, 2, 3]
assert utils.find_combining_chars("a\u0308bc") == [1]
"""
        + _suite("test/test_utils", "test/test_statemachine.py"),
    ),
    planted(
        "mpmath-matrix-tests",
        "I was tidying up and broke something, mpmath/tests/test_matrices.py doesn't pass any "
        "more. can you repair it?",
        "mpmath==1.3.0",
        "mpmath/matrices/matrices.py",
        ("new.__data = self.__data.copy()", "new.__data = self.__data"),
        """
import copy
from mpmath import det, matrix
for duplicate in (lambda m: m.copy(), copy.copy):
    first = matrix([[1, 2, 0], [3, 4, 5]])
    second = duplicate(first)
    second[0, 0], first[1, 2] = 9, 7
    assert first.tolist() == [[1, 2, 0], [3, 4, 7]] and second.tolist() == [[9, 2, 0], [3, 4, 5]]
square = matrix([[1, 2], [3, 4]])
assert abs(det(square) + 2) < 1e-9 and square.tolist() == [[1, 2], [3, 4]]
"""
        + _suite("mpmath/tests/test_matrices.py"),
    ),
    planted(
        "icalendar-long-meetings",
        "Our exported meetings come out too long. event.add('duration', timedelta(minutes=90)) is "
        "written as DURATION:PT1H90M where I'd expect PT1H30M. Anything under an hour is fine.",
        "icalendar==6.1.0",
        "src/icalendar/prop.py",
        ("minutes = td.seconds % 3600 // 60", "minutes = td.seconds // 60"),
        """
from datetime import timedelta
from icalendar import Event, vDuration
written = {5400: "PT1H30M", 2700: "PT45M", 7200: "PT2H", 3725: "PT1H2M5S", -4500: "-PT1H15M"}
for seconds, text in written.items():
    event = Event()
    event.add("duration", timedelta(seconds=seconds))
    assert f"DURATION:{text}" in event.to_ical().decode().splitlines()
for seconds in range(-200_000, 200_000, 1777):
    length = timedelta(seconds=seconds)
    assert vDuration.from_ical(vDuration(length).to_ical().decode()) == length
"""
        + _suite("src/icalendar/tests/prop/test_unit.py"),
    ),
    Task(
        "pyparsing-octal-integer",
        "add",
        "pyparsing_common has hex_integer but nothing for octal, and I'm parsing file modes. Add "
        "an oct_integer that works the same way, so '755' parses to 493.",
        {},
        """
from pyparsing import pyparsing_common as common
for text, value in {"755": 493, "0644": 420, "0": 0, "17": 15}.items():
    [parsed] = common.oct_integer.parse_string(text, parse_all=True)
    assert parsed == value and type(parsed) is int
assert not any(common.oct_integer.matches(text) for text in ("8", "79", "ff", ""))
assert common.hex_integer.parse_string("ff")[0] == 255
assert common.integer.parse_string("755")[0] == 755
"""
        + _suite("tests/test_simple_unit.py"),
        {
            "pyparsing/common.py": (
                "    signed_integer = (\n",
                '    oct_integer = Word("01234567").set_parse_action(token_map(int, 8))\n\n'
                "    signed_integer = (\n",
            )
        },
        package="pyparsing==3.2.0",
    ),
]
