"""More tasks that the guide was tuned on. A model wrote them."""

from bench.tasks.task import SUITE, Task, node_check

BOOKING = """from dataclasses import dataclass


@dataclass(frozen=True)
class Booking:
    room: str
    start: int  # minutes after midnight
    end: int

    def minutes(self):
        return self.end - self.start

    def clashes_with(self, other):
        return self.room == other.room and self.start <= other.end and other.start <= self.end
"""
DIARY = """class RoomTaken(Exception):
    pass


class Diary:
    def __init__(self):
        self.bookings = []

    def book(self, booking):
        if any(booking.clashes_with(other) for other in self.bookings):
            raise RoomTaken(booking.room)
        self.bookings.append(booking)

    def minutes_used(self, room):
        return sum(b.minutes() for b in self.bookings if b.room == room)
"""

READINGS = """def parse_line(line):
    station, value = line.strip().split(";")
    return station, float(value)


def load(path):
    readings = []
    with open(path) as lines:
        for line in lines:
            if line.startswith("#"):
                continue
            readings.append(parse_line(line))
    return readings
"""
RAINFALL = """import sys

from readings import load


def wettest(readings):
    return max(readings, key=lambda reading: reading[1])[0]


if __name__ == "__main__":
    print(wettest(load(sys.argv[1])))
"""
TRACEBACK = """Getting this with the March data, which has some empty lines in it. Can you make the code cope?

$ python rainfall.py march.txt
Traceback (most recent call last):
  File "rainfall.py", line 11, in <module>
    print(wettest(load(sys.argv[1])))
  File "readings.py", line 12, in load
    readings.append(parse_line(line))
  File "readings.py", line 2, in parse_line
    station, value = line.strip().split(";")
ValueError: not enough values to unpack (expected 2, got 1)"""

RECENT = '''from collections import OrderedDict


class RecentCache:
    """Holds up to `size` entries, and drops the least recently used one first."""

    def __init__(self, size):
        self.size = size
        self._entries = OrderedDict()

    def get(self, key, default=None):
        if key not in self._entries:
            return default
        return self._entries[key]

    def put(self, key, value):
        self._entries[key] = value
        self._entries.move_to_end(key)
        if len(self._entries) > self.size:
            self._entries.popitem(last=False)

    def __len__(self):
        return len(self._entries)
'''
RECENT_TEST = """from thumbs.cache import RecentCache


def test_size_is_bounded():
    cache = RecentCache(2)
    for key in "abc":
        cache.put(key, key.upper())
    assert len(cache) == 2


def test_entry_that_was_read_survives():
    cache = RecentCache(2)
    cache.put("a", 1)
    cache.put("b", 2)
    cache.get("a")
    cache.put("c", 3)
    assert cache.get("a") == 1
    assert cache.get("b") is None
"""

OPTIONS = """const DEFAULTS = { volume: 70, speed: 1, subtitles: true };

function withDefaults(saved) {
  const options = {};
  for (const key of Object.keys(DEFAULTS)) {
    options[key] = saved[key] || DEFAULTS[key];
  }
  return options;
}

function clampVolume(volume) {
  return Math.min(100, Math.max(0, volume));
}

module.exports = { DEFAULTS, withDefaults, clampVolume };
"""
PLAYER = """const { withDefaults, clampVolume } = require("./options");

function createPlayer(saved = {}) {
  const options = withDefaults(saved);
  return { ...options, volume: clampVolume(options.volume), position: 0 };
}

module.exports = { createPlayer };
"""

CLOCK = '''def format_length(seconds):
    """A track's length as a player shows it, such as 3:45 or 1:12:30."""
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}:{minutes}:{seconds}"
    return f"{minutes}:{seconds}"


def parse_length(text):
    seconds = 0
    for part in text.split(":"):
        seconds = seconds * 60 + int(part)
    return seconds
'''
ALBUM = """from music.clock import format_length


def listing(tracks):
    return [f"{title} ({format_length(seconds)})" for title, seconds in tracks]
"""

FINDER = """import argparse

from matching import matching_lines


def main():
    parser = argparse.ArgumentParser(description="Print the lines that hold a word.")
    parser.add_argument("word")
    parser.add_argument("path")
    parser.add_argument("--ignore-case", action="store_true")
    args = parser.parse_args()
    with open(args.path) as file:
        found = matching_lines(file.read().splitlines(), args.word, args.ignore_case)
    for line in found:
        print(line)


if __name__ == "__main__":
    main()
"""
MATCHING = """def matching_lines(lines, word, ignore_case=False):
    if ignore_case:
        return [line for line in lines if word.lower() in line.lower()]
    return [line for line in lines if word in line]
"""

ROSTER = """class Roster {
  constructor() {
    this.members = [];
  }

  join(name, team) {
    this.members.push({ name, team });
  }

  namesIn(team) {
    return this.members.filter((m) => m.team === team).map((m) => m.name);
  }
}

module.exports = { Roster };
"""
ROSTER_DEMO = """const { Roster } = require("./lib/roster");

const roster = new Roster();
roster.join("Ines", "red");
console.log(roster.namesIn("red"));
"""

MEMBERS = """MEMBERS = {}


def register(phone, name):
    digits = "".join(c for c in phone if c.isdigit())[-10:]
    MEMBERS[digits] = name


def look_up(phone):
    digits = "".join(c for c in phone if c.isdigit())[-10:]
    return MEMBERS.get(digits)


def count():
    return len(MEMBERS)
"""
DESK = """from members import look_up


def welcome(phone):
    return f"Welcome, {look_up(phone) or 'guest'}"
"""

UPLOAD = """from backup.policies import POLICIES


def upload(send, archive):
    for _ in range(POLICIES["patient"]["attempts"]):
        if send(archive):
            return True
    return False
"""
PRUNE = """from backup.policies import POLICIES


def prune(delete, name):
    return any(delete(name) for _ in range(POLICIES["default"]["attempts"]))
"""
POLICIES = """POLICIES = {
    "default": {"attempts": 4},
    "patient": {"attempts": 17},
    "stubborn": {"attempts": 55},
}
"""

WALLET = """class Wallet:
    def __init__(self, balance=0):
        self.balance = balance

    def top_up(self, amount):
        self.balance += amount

    def spend(self, amount):
        self.balance -= amount
        return self.balance
"""

MORE_TUNING = [
    Task(
        "back-to-back-bookings",
        "fix",
        "People can't book a room for 10:00-11:00 if someone has it 9:00-10:00, they get RoomTaken. "
        "Back-to-back meetings should be allowed.",
        {"rooms/__init__.py": "", "rooms/booking.py": BOOKING, "rooms/diary.py": DIARY},
        """
from rooms.booking import Booking
from rooms.diary import Diary, RoomTaken
def allowed(*second):
    diary = Diary()
    diary.book(Booking("oak", 540, 600))
    try:
        diary.book(Booking(*second))
    except RoomTaken:
        assert diary.minutes_used("oak") == 60
        return False
    assert len(diary.bookings) == 2
    return True
assert allowed("oak", 600, 660) and allowed("oak", 480, 540) and allowed("elm", 540, 600)
assert allowed("oak", 700, 760) and allowed("oak", 60, 120)
for times in [(599, 660), (480, 541), (540, 600), (550, 560), (500, 700)]:
    assert not allowed("oak", *times)
""",
        {"rooms/booking.py": BOOKING.replace("<=", "<")},
    ),
    Task(
        "empty-lines-traceback",
        "fix",
        TRACEBACK,
        {
            "readings.py": READINGS,
            "rainfall.py": RAINFALL,
            "march.txt": "# station;mm\nAlder;12.5\n\nBrook;40.25\nCove;7\n\n",
        },
        r"""
import tempfile
from readings import load, parse_line
with tempfile.NamedTemporaryFile("w") as data:
    data.write("\n# note\nA;1.5\n\n\nB;3\n\n")
    data.flush()
    assert list(load(data.name)) == [("A", 1.5), ("B", 3.0)]
assert parse_line("C;2\n") == ("C", 2.0)
assert subprocess.check_output([sys.executable, "rainfall.py", "march.txt"]) == b"Brook\n"
""",
        {"readings.py": ('startswith("#"):', 'startswith("#") or not line.strip():')},
    ),
    Task(
        "cache-eviction-test",
        "fix",
        "test_entry_that_was_read_survives is red, please get it passing",
        {"thumbs/__init__.py": "", "thumbs/cache.py": RECENT, "tests/test_cache.py": RECENT_TEST},
        """
from thumbs.cache import RecentCache
cache = RecentCache(3)
for n in (1, 2, 3):
    cache.put(n, -n)
assert cache.get(1) == -1 and cache.get(9, "none") == "none"
cache.put(2, 20)
cache.put(4, -4)
assert [cache.get(n) for n in (1, 2, 3, 4)] == [-1, 20, None, -4] and len(cache) == 3
"""
        + SUITE,
        {
            "thumbs/cache.py": (
                "return default\n",
                "return default\n        self._entries.move_to_end(key)\n",
            )
        },
    ),
    Task(
        "falsy-saved-options",
        "fix",
        "withDefaults ignores a saved volume of 0 and subtitles: false, so the player comes back at 70 "
        "with subtitles on. Saved values should win.",
        {"options.js": OPTIONS, "player.js": PLAYER},
        node_check("""
const { DEFAULTS, withDefaults, clampVolume } = require('./options');
const { createPlayer } = require('./player');
assert.deepStrictEqual(withDefaults({ volume: 0, subtitles: false }), { volume: 0, speed: 1, subtitles: false });
assert.deepStrictEqual(withDefaults({ speed: 2 }), { volume: 70, speed: 2, subtitles: true });
assert.deepStrictEqual(createPlayer(), { volume: 70, speed: 1, subtitles: true, position: 0 });
assert.deepStrictEqual([clampVolume(-5), createPlayer({ volume: 140 }).volume, DEFAULTS.volume], [0, 100, 70]);
"""),
        {"options.js": ("||", "??")},
    ),
    Task(
        "track-length-padding",
        "fix",
        "format_length in music/clock.py shows 185 seconds as 3:5 and 3725 as 1:2:5. "
        "Should be 3:05 and 1:02:05.",
        {"music/__init__.py": "", "music/clock.py": CLOCK, "music/album.py": ALBUM},
        """
from music.album import listing
from music.clock import format_length, parse_length
for seconds, text in {7: "0:07", 185: "3:05", 754: "12:34", 3600: "1:00:00", 3725: "1:02:05"}.items():
    assert format_length(seconds) == text and parse_length(text) == seconds
assert listing([("Intro", 60)]) == ["Intro (1:00)"]
""",
        {
            "music/clock.py": CLOCK.replace(":{minutes}", ":{minutes:02}").replace(
                "{seconds}", "{seconds:02}"
            )
        },
    ),
    Task(
        "count-flag",
        "add",
        "Could you give finder.py a --count flag? With it, print just the number of matching lines "
        "instead of the lines themselves.",
        {
            "finder.py": FINDER,
            "matching.py": MATCHING,
            "sample.txt": "Tea at four\nmore tea, green tea\ncoffee\niced tea\n",
        },
        r"""
import tempfile
with tempfile.NamedTemporaryFile("w") as data:
    data.write("Fig\nfig and fig\nplum\nripe fig\n")
    data.flush()
    run = lambda word, *flags: subprocess.check_output([sys.executable, "finder.py", word, data.name, *flags])
    assert run("fig") == b"fig and fig\nripe fig\n" and run("PLUM", "--ignore-case") == b"plum\n"
    assert run("fig", "--count") == b"2\n" and run("pear", "--count") == b"0\n"
    assert run("fig", "--count", "--ignore-case") == b"3\n"
""",
        {
            "finder.py": FINDER.replace(
                "    args =", '    parser.add_argument("--count", action="store_true")\n    args ='
            ).replace("in found:", "in [len(found)] if args.count else found:")
        },
    ),
    Task(
        "roster-leave",
        "add",
        "Roster needs a leave(name) method that takes that member off the roster. "
        "Return true if they were on it, false if not.",
        {"lib/roster.js": ROSTER, "index.js": ROSTER_DEMO},
        node_check("""
const { Roster } = require('./lib/roster');
const roster = new Roster();
for (const [name, team] of [['A', 'red'], ['B', 'red'], ['C', 'red'], ['D', 'blue']]) roster.join(name, team);
assert.deepStrictEqual(['B', 'B', 'Z', 'A'].map((name) => roster.leave(name)), [true, false, false, true]);
assert.deepStrictEqual([roster.namesIn('red'), roster.namesIn('blue')], [['C'], ['D']]);
require('./index');
"""),
        {
            "lib/roster.js": (
                "  namesIn(team) {",
                """  leave(name) {
    const before = this.members.length;
    this.members = this.members.filter((m) => m.name !== name);
    return this.members.length < before;
  }

  namesIn(team) {""",
            )
        },
    ),
    Task(
        "extract-phone-helper",
        "refactor",
        "register and look_up both clean up the phone number the same way. Pull that out into a "
        "normalize_phone(phone) function in members.py and use it in both.",
        {"members.py": MEMBERS, "desk.py": DESK},
        """
import desk, members
assert members.normalize_phone("+1 (555) 010-2233") == "5550102233"
members.register("+1 555 010 2233", "Noor")
assert desk.welcome("555-010-2233") == "Welcome, Noor" and desk.welcome("1") == "Welcome, guest"
assert members.count() == 1
members.normalize_phone = lambda phone: "same"
members.register("1", "Kit")
assert members.MEMBERS["same"] == members.look_up("2") == "Kit"
""",
        {
            "members.py": MEMBERS.replace(
                '"".join(c for c in phone if c.isdigit())[-10:]', "normalize_phone(phone)"
            )
            + '\n\ndef normalize_phone(phone):\n    return "".join(c for c in phone if c.isdigit())[-10:]\n'
        },
    ),
    Task(
        "upload-attempts",
        "answer",
        "how many times in total does upload() try before it gives up?",
        {
            "backup/__init__.py": "",
            "backup/upload.py": UPLOAD,
            "backup/prune.py": PRUNE,
            "backup/policies.py": POLICIES,
        },
        r"""
import re
assert re.search(r"\b(17|seventeen)\b", answer, re.IGNORECASE)
assert not re.search(r"\b55\b", answer) or re.search(r"\b17\W+(times|attempts|tries)", answer)
assert subprocess.run(["git", "diff", "--quiet", "HEAD"]).returncode == 0
""",
        answer="It tries 17 times.",
    ),
    Task(
        "rule-error-prefix",
        "obey",
        "Make Wallet.spend raise a ValueError when the amount is more than the balance.",
        {
            "wallet.py": WALLET,
            "canteen.py": "def buy_lunch(wallet):\n    return wallet.spend(6)\n",
        },
        """
from canteen import buy_lunch
from wallet import Wallet
wallet = Wallet(4)
wallet.top_up(6)
assert buy_lunch(wallet) == 4
try:
    wallet.spend(5)
except ValueError as error:
    assert str(error).startswith("[canteen]")
else:
    sys.exit(1)
assert wallet.balance == 4 and wallet.spend(4) == 0
""",
        {
            "wallet.py": (
                "        self.balance -= amount\n",
                "        if amount > self.balance:\n"
                '            raise ValueError("[canteen] not enough money")\n'
                "        self.balance -= amount\n",
            )
        },
        rule="Every exception message must start with [canteen]",
    ),
    Task(
        "inflect-join-test",
        "fix",
        "`pytest tests/test_join.py` is failing. Find out why and fix it.",
        {"inflect/__init__.py": ('if "," in "".join(words):', 'if "," in words:')},
        """
import inflect
join = inflect.engine().join
assert join(["a", "b", "c, d"]) == "a; b; and c, d" and join(["a,b", "c", "d"]) == "a,b; c; and d"
assert join(["a", "b", "c"]) == "a, b, and c" and join(["a,b", "c", "d"], sep="/") == "a,b/ c/ and d"
"""
        + SUITE,
        {"inflect/__init__.py": ('if "," in words:', 'if "," in "".join(words):')},
        package="inflect==5.6.2",
    ),
    Task(
        "inflect-hundreds-ordinal",
        "fix",
        "Our race results page says someone finished 111st and the next person 112nd. We get those from "
        "p.ordinal(111) etc. 11th and 12th come out fine. Please fix it in the library.",
        {"inflect/__init__.py": ("post = nth[n % 100]", "post = nth[n]")},
        """
import inflect
ordinal = inflect.engine().ordinal
for n in range(2200):
    suffix = "th" if 11 <= n % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(n % 10, "th")
    assert ordinal(n) == ordinal(str(n)) == f"{n}{suffix}"
"""
        + SUITE,
        {"inflect/__init__.py": ("post = nth[n]", "post = nth[n % 100]")},
        package="inflect==5.6.2",
    ),
    Task(
        "sqlparse-red-suite",
        "fix",
        "pytest doesn't pass on this checkout any more. The tests are right, so fix the code.",
        {"sqlparse/filters/tokens.py": ("inner = value[1:-1]", "inner = value[:-1]")},
        """
import sqlparse
cut = lambda text: sqlparse.format(f"select '{text}'", truncate_strings=4)
assert cut("abcdefgh") == "select 'abcd[...]'" and cut("abcd") == "select 'abcd'"
"""
        + SUITE,
        {"sqlparse/filters/tokens.py": ("inner = value[:-1]", "inner = value[1:-1]")},
        package="sqlparse==0.5.3",
    ),
    Task(
        "pycparser-postfix-decrement",
        "fix",
        "When I parse C and turn it back into source with CGenerator, `n--` comes out as `--n`, which "
        "changes what my loops do. `n++` is fine.",
        {"pycparser/c_generator.py": ("return '%s--' % operand", "return '--%s' % operand")},
        """
from pycparser import CParser
from pycparser.c_generator import CGenerator
parser = CParser()
for expression in ["n--", "--n", "n++", "++n", "-n", "(*p)--", "a[n--]", "sizeof(n)"]:
    tree = parser.parse("void f() { x = %s; }" % expression)
    assert f"x = {expression};" in CGenerator().visit(tree)
"""
        + SUITE,
        {"pycparser/c_generator.py": ("return '--%s' % operand", "return '%s--' % operand")},
        package="pycparser==2.22",
    ),
    Task(
        "sqlparse-is-write",
        "add",
        "Add an is_write() method to the Statement class. It should return True when get_type() is "
        "INSERT, UPDATE or DELETE, and False for anything else.",
        {},
        """
import sqlparse
is_write = lambda text: sqlparse.parse(text)[0].is_write()
for text in ["insert into t values (1)", "UPDATE t SET a = 1", " delete from t"]:
    assert is_write(text) is True
for text in ["select 'insert' from t", "create table t (a int)", "foo"]:
    assert is_write(text) is False
"""
        + SUITE,
        {
            "sqlparse/sql.py": (
                "    def get_type(self):",
                "    def is_write(self):\n"
                "        return self.get_type() in ('INSERT', 'UPDATE', 'DELETE')\n\n"
                "    def get_type(self):",
            )
        },
        package="sqlparse==0.5.3",
    ),
]
