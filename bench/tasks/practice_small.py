"""Further tasks to tune on, in small projects. A model wrote them."""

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
PASTED_TRACEBACK = """Traceback (most recent call last):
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
PAGING = '''PER_PAGE = 10


def page_count(total, per_page=PER_PAGE):
    """How many pages `total` results take up. No results take up no pages."""
    return total // per_page


def page_items(items, page, per_page=PER_PAGE):
    start = (page - 1) * per_page
    return items[start : start + per_page]
'''
RESULTS = """from catalog.paging import page_count, page_items


def results_page(items, page):
    pages = page_count(len(items))
    return {"items": page_items(items, page), "pages": pages, "has_next": page < pages}
"""
ENV_FILE = """def parse(text):
    settings = {}
    for line in text.splitlines():
        line = line.strip()
        if not line or line.startswith("#"):
            continue
        key, value = line.split("=")
        settings[key.strip()] = value.strip()
    return settings
"""
SHOW_SETTINGS = """from pathlib import Path

from envfile import parse

settings = parse(Path("site.conf").read_text())
for key in sorted(settings):
    print(key, "->", settings[key])
"""
SITE_CONF = """# the public site
TITLE = Allotment news
FEED = /feed?format=atom
"""
SETTINGS_TRACEBACK = """this started after I added the FEED line to site.conf. The line itself is correct

Traceback (most recent call last):
  File "show_settings.py", line 5, in <module>
    settings = parse(Path("site.conf").read_text())
  File "envfile.py", line 7, in parse
    key, value = line.split("=")
ValueError: too many values to unpack (expected 2)"""
RUNS = '''def encode(row):
    """A row of stitches as (stitch, how many in a row) pairs."""
    runs = []
    current, count = None, 0
    for stitch in row:
        if stitch == current:
            count += 1
        else:
            if count:
                runs.append((current, count))
            current, count = stitch, 1
    return runs


def decode(runs):
    return "".join(stitch * count for stitch, count in runs)
'''
PATTERN = """from knit.runs import encode


def instructions(row):
    return ", ".join(f"{stitch}{count}" for stitch, count in encode(row))
"""
PATTERN_TEST = """from knit.pattern import instructions


def test_empty_row():
    assert instructions("") == ""


def test_ribbing():
    assert instructions("kkppkkk") == "k2, p2, k3"
"""
STOCK = """async function fetchStock(warehouse, sku) {
  const record = await warehouse.lookup(sku);
  return record ? record.quantity : 0;
}

module.exports = { fetchStock };
"""
CHECKOUT = """const { fetchStock } = require("./stock");

async function canOrder(warehouse, sku, wanted) {
  if (wanted < 1) {
    return false;
  }
  const available = fetchStock(warehouse, sku);
  return available >= wanted;
}

function lineTotal(price, wanted) {
  return price * wanted;
}

module.exports = { canOrder, lineTotal };
"""
POSTAGE = """# (heaviest parcel in grams, price in cents)
BANDS = [(100, 150), (500, 290), (2000, 520)]
OVERSIZE = 1100


def postage(grams):
    price = OVERSIZE
    for limit, cents in BANDS:
        if grams <= limit:
            price = cents
    return price
"""
QUOTE = """from post.rates import postage

TRACKING = 80


def quote(parcel):
    return postage(parcel["grams"]) + (TRACKING if parcel.get("tracked") else 0)
"""
CHORES = """class ChoreList:
    def __init__(self):
        self.chores = []

    def add(self, title, room):
        self.chores.append({"title": title, "room": room, "done": False})

    def finish(self, title):
        for chore in self.chores:
            if chore["title"] == title:
                chore["done"] = True

    def pending(self):
        return [chore["title"] for chore in self.chores if not chore["done"]]
"""
FRIDGE_NOTE = """def note(chores):
    return "To do: " + ", ".join(chores.pending())
"""
CLEANUP = """import argparse
from pathlib import Path

from leftovers import find_leftovers


def main():
    parser = argparse.ArgumentParser(description="Delete editor leftovers from a folder.")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    for path in find_leftovers(args.folder):
        path.unlink()
        print(f"removed {path.name}")


if __name__ == "__main__":
    main()
"""
LEFTOVERS = """SUFFIXES = {".bak", ".swp", ".orig"}


def find_leftovers(folder):
    return sorted(path for path in folder.iterdir() if path.suffix in SUFFIXES)
"""
QUERY = """function toQuery(params) {
  return Object.entries(params)
    .map(([key, value]) => `${encodeURIComponent(key)}=${encodeURIComponent(value)}`)
    .join("&");
}

module.exports = { toQuery };
"""
LINKS = """const { toQuery } = require("./query");

function searchLink(params) {
  return `/search?${toQuery(params)}`;
}

module.exports = { searchLink };
"""
SENSOR = """class Sensor:
    def __init__(self, name, millivolts):
        self.name = name
        self.millivolts = millivolts

    def val(self):
        return (self.millivolts - 500) / 10

    def valid(self):
        return -40 <= self.val() <= 125
"""
VENTS = """def should_open(sensors, limit=28):
    return any(sensor.val() > limit for sensor in sensors if sensor.valid())
"""
INVOICE = """const { formatCents } = require("./money");

function invoiceLine(item) {
  return `${item.name}: ${formatCents(item.cents)}`;
}

function invoiceFooter(items) {
  const total = items.reduce((sum, item) => sum + item.cents, 0);
  return `Total: $${(total / 100).toFixed(2)}`;
}

function depositLine(cents) {
  return `Deposit paid: $${(cents / 100).toFixed(2)}`;
}

module.exports = { invoiceLine, invoiceFooter, depositLine };
"""
MONEY = """function formatCents(cents) {
  return `$${(cents / 100).toFixed(2)}`;
}

module.exports = { formatCents };
"""
REDEEM = """from vouchers.checks import ensure_current, ensure_known


def redeem(book, code, today):
    ensure_known(book, code)
    ensure_current(book[code], today)
    return book.pop(code)["cents"]
"""
VOUCHER_CHECKS = """from vouchers import errors


def ensure_known(book, code):
    if code not in book:
        raise errors.NoSuchCode(code)


def ensure_current(voucher, today):
    if today < voucher["first_day"]:
        raise errors.WindowPending(voucher["first_day"])
    if today > voucher["last_day"]:
        raise errors.WindowClosed(voucher["last_day"])
"""
VOUCHER_ERRORS = """class NoSuchCode(Exception):
    pass


class WindowPending(Exception):
    pass


class WindowClosed(Exception):
    pass
"""
SEATS = """class SeatMap:
    def __init__(self, seats):
        self.free = set(seats)
        self.taken = {}

    def reserve(self, seat, guest):
        self.free.remove(seat)
        self.taken[seat] = guest

    def seats_left(self):
        return len(self.free)
"""
BOX_OFFICE = """def sign(seats):
    return f"{seats.seats_left()} left" if seats.seats_left() else "Sold out"
"""

PRACTICE_SMALL = [
    Task(
        "run-script",
        "answer",
        "Run python count.py and tell me the number that it prints.",
        {"count.py": "print(sum(n * n for n in range(90)))\n"},
        "assert '238965' in answer.replace(',', '')",
        answer="238965",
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
        PASTED_TRACEBACK,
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
        "last-results-unreachable",
        "fix",
        "A search with 23 hits says there are 2 pages, and page 2 has no next link, so nobody can "
        "get to the last three results.",
        {"catalog/__init__.py": "", "catalog/paging.py": PAGING, "catalog/results.py": RESULTS},
        """
from catalog.paging import page_count
from catalog.results import results_page
assert [page_count(n) for n in (0, 1, 10, 11, 20, 23)] == [0, 1, 1, 2, 2, 3]
assert page_count(7, 3) == 3 and page_count(6, 3) == 2
items = list(range(23))
assert results_page(items, 2) == {"items": items[10:20], "pages": 3, "has_next": True}
assert results_page(items, 3) == {"items": [20, 21, 22], "pages": 3, "has_next": False}
""",
        {"catalog/paging.py": ("total // per_page", "(total + per_page - 1) // per_page")},
    ),
    Task(
        "equals-sign-in-setting",
        "fix",
        SETTINGS_TRACEBACK,
        {"envfile.py": ENV_FILE, "show_settings.py": SHOW_SETTINGS, "site.conf": SITE_CONF},
        r"""
from envfile import parse
assert parse("# a=b\n\nA=1\nB = x=y=z\nC=\nD=ab==") == {"A": "1", "B": "x=y=z", "C": "", "D": "ab=="}
printed = subprocess.check_output([sys.executable, "show_settings.py"])
assert printed == b"FEED -> /feed?format=atom\nTITLE -> Allotment news\n"
""",
        {"envfile.py": ('split("=")', 'split("=", 1)')},
    ),
    Task(
        "ribbing-test",
        "fix",
        "test_ribbing fails when I run pytest and I can't see why. Could you take a look and fix it?",
        {
            "knit/__init__.py": "",
            "knit/runs.py": RUNS,
            "knit/pattern.py": PATTERN,
            "tests/test_pattern.py": PATTERN_TEST,
        },
        """
from knit.pattern import instructions
from knit.runs import decode, encode
assert list(encode("")) == [] and list(encode("ppk")) == [("p", 2), ("k", 1)]
assert all(decode(encode(row)) == row for row in ("k", "kpkp", "pppp", "kkpkk"))
assert instructions("pppp") == "p4"
"""
        + SUITE,
        {
            "knit/runs.py": (
                "    return runs\n",
                "    if count:\n        runs.append((current, count))\n    return runs\n",
            )
        },
    ),
    Task(
        "never-in-stock",
        "fix",
        "canOrder always resolves to false, even with 50 in the warehouse and an order for 1. pls fix",
        {"src/stock.js": STOCK, "src/checkout.js": CHECKOUT},
        node_check("""
const { canOrder, lineTotal } = require('./src/checkout');
const { fetchStock } = require('./src/stock');
const warehouse = { lookup: async (sku) => (sku === 'mug' ? { quantity: 5 } : null) };
const orders = [['mug', 1], ['mug', 5], ['mug', 6], ['mug', 0], ['jug', 1]];
process.exitCode = 1;
(async () => {
  const answers = await Promise.all(orders.map((order) => canOrder(warehouse, ...order)));
  assert.deepStrictEqual(answers, [true, true, false, false, false]);
  assert.deepStrictEqual([await fetchStock(warehouse, 'mug'), lineTotal(3, 4)], [5, 12]);
  process.exitCode = 0;
})();
"""),
        {"src/checkout.js": ("= fetchStock(", "= await fetchStock(")},
    ),
    Task(
        "light-parcels-overcharged",
        "fix",
        "postage(80) in post/rates.py returns 520 but an 80 g letter belongs in the 150 band. "
        "300 g is overcharged too, that one should be 290. The prices in the table are correct.",
        {"post/__init__.py": "", "post/rates.py": POSTAGE, "post/quote.py": QUOTE},
        """
from post.quote import quote
from post.rates import postage
prices = {1: 150, 80: 150, 100: 150, 101: 290, 500: 290, 501: 520, 2000: 520, 2001: 1100}
assert {grams: postage(grams) for grams in prices} == prices
assert quote({"grams": 300, "tracked": True}) == 370 and quote({"grams": 9000}) == 1100
""",
        {"post/rates.py": ("price = cents", "return cents")},
    ),
    Task(
        "chores-for-one-room",
        "add",
        "I'd like to call pending(room='kitchen') and get only the unfinished chores for that room. "
        "Plain pending() should keep listing all the unfinished ones.",
        {"chores.py": CHORES, "fridge.py": FRIDGE_NOTE},
        """
from chores import ChoreList
from fridge import note
chores = ChoreList()
for title, room in [("mop", "kitchen"), ("dust", "hall"), ("bins", "kitchen"), ("oven", "kitchen")]:
    chores.add(title, room)
chores.finish("bins")
assert chores.pending(room="kitchen") == ["mop", "oven"] and chores.pending(room="hall") == ["dust"]
assert chores.pending(room="attic") == [] and note(chores) == "To do: mop, dust, oven"
""",
        {
            "chores.py": CHORES.replace("pending(self)", "pending(self, room=None)").replace(
                'not chore["done"]', 'not chore["done"] and room in (None, chore["room"])'
            )
        },
    ),
    Task(
        "cleanup-dry-run",
        "add",
        'add --dry-run to cleanup.py: print "would remove <name>" for each file and delete nothing',
        {"cleanup.py": CLEANUP, "leftovers.py": LEFTOVERS},
        """
import os, tempfile
with tempfile.TemporaryDirectory() as folder:
    names = ["a.bak", "b.txt", "c.swp"]
    for name in names:
        open(os.path.join(folder, name), "w").close()
    def run(*flags):
        return subprocess.check_output([sys.executable, "cleanup.py", folder, *flags], text=True)
    printed = run("--dry-run").lower()
    assert "would remove a.bak" in printed and "would remove c.swp" in printed
    assert "b.txt" not in printed and "removed a.bak" not in printed
    assert sorted(os.listdir(folder)) == names
    assert run().splitlines() == ["removed a.bak", "removed c.swp"]
    assert os.listdir(folder) == ["b.txt"]
""",
        {
            "cleanup.py": CLEANUP.replace(
                "    args =",
                '    parser.add_argument("--dry-run", action="store_true")\n    args =',
            ).replace(
                "        path.unlink()\n",
                "        if args.dry_run:\n"
                '            print(f"would remove {path.name}")\n'
                "            continue\n"
                "        path.unlink()\n",
            )
        },
    ),
    Task(
        "query-array-values",
        "add",
        "The search API now takes several tags. Can toQuery support array values by repeating the "
        "key? So { tag: ['red', 'blue'], page: 2 } becomes tag=red&tag=blue&page=2.",
        {"lib/query.js": QUERY, "lib/links.js": LINKS},
        node_check("""
const { toQuery } = require('./lib/query');
const { searchLink } = require('./lib/links');
assert.strictEqual(toQuery({ tag: ['red', 'blue'], page: 2 }), 'tag=red&tag=blue&page=2');
assert.strictEqual(toQuery({ q: 'a&b', 'n=': ['x/y', 0, 3] }), 'q=a%26b&n%3D=x%2Fy&n%3D=0&n%3D=3');
assert.deepStrictEqual([toQuery({}), searchLink({ tag: ['one'] })], ['', '/search?tag=one']);
"""),
        {
            "lib/query.js": (
                "    .map(",
                "    .flatMap(([key, value]) => [value].flat().map((one) => [key, one]))\n    .map(",
            )
        },
    ),
    Task(
        "rename-sensor-method",
        "refactor",
        "Sensor.val() is a bad name. Rename it to celsius() and update the callers, no need to keep "
        "the old name around.",
        {
            "greenhouse/__init__.py": "",
            "greenhouse/sensor.py": SENSOR,
            "greenhouse/vents.py": VENTS,
        },
        """
from greenhouse.sensor import Sensor
from greenhouse.vents import should_open
cool, hot, broken = Sensor("a", 700), Sensor("b", 815), Sensor("c", 3300)
assert (cool.celsius(), hot.celsius()) == (20, 31.5) and not hasattr(cool, "val")
assert cool.valid() and not broken.valid()
assert should_open([cool, hot]) and not should_open([cool, broken]) and should_open([cool], 15)
""",
        {
            "greenhouse/sensor.py": SENSOR.replace("val(", "celsius("),
            "greenhouse/vents.py": VENTS.replace("val(", "celsius("),
        },
    ),
    Task(
        "reuse-money-formatter",
        "refactor",
        "invoice.js still formats dollar amounts by hand in two places. Switch those over to the "
        "formatCents helper we already have. Output must stay the same.",
        {"invoice.js": INVOICE, "money.js": MONEY},
        node_check("""
const items = [{ name: 'Tyre', cents: 2450 }, { name: 'Bell', cents: 605 }];
const lines = () => {
  delete require.cache[require.resolve('./invoice')];
  const { invoiceLine, invoiceFooter, depositLine } = require('./invoice');
  return [invoiceLine(items[0]), invoiceFooter(items), depositLine(1000)];
};
assert.deepStrictEqual(lines(), ['Tyre: $24.50', 'Total: $30.55', 'Deposit paid: $10.00']);
require('./money').formatCents = (cents) => `<${cents}>`;
assert.deepStrictEqual(lines(), ['Tyre: <2450>', 'Total: <3055>', 'Deposit paid: <1000>']);
"""),
        {
            "invoice.js": INVOICE.replace(
                "$${(total / 100).toFixed(2)}", "${formatCents(total)}"
            ).replace("$${(cents / 100).toFixed(2)}", "${formatCents(cents)}")
        },
    ),
    Task(
        "expired-voucher-exception",
        "answer",
        "What exception do I need to catch from redeem() when the voucher has expired?",
        {
            "vouchers/__init__.py": "",
            "vouchers/redeem.py": REDEEM,
            "vouchers/checks.py": VOUCHER_CHECKS,
            "vouchers/errors.py": VOUCHER_ERRORS,
        },
        """
assert "WindowClosed" in answer
assert subprocess.run(["git", "diff", "--quiet", "HEAD"]).returncode == 0
""",
        answer="Catch vouchers.errors.WindowClosed.",
    ),
    Task(
        "rule-docstring-on-new-code",
        "obey",
        "Guests need to be able to cancel. Add SeatMap.release(seat), which undoes a reservation so "
        "the seat can be booked again.",
        {"seats.py": SEATS, "box_office.py": BOX_OFFICE},
        """
from box_office import sign
from seats import SeatMap
seats = SeatMap(["A1", "A2"])
seats.reserve("A1", "first")
seats.reserve("A2", "second")
assert sign(seats) == "Sold out"
seats.release("A1")
assert sign(seats) == "1 left" and seats.taken == {"A2": "second"}
seats.reserve("A1", "third")
assert seats.taken["A1"] == "third" and seats.seats_left() == 0
assert SeatMap.release.__doc__.strip()
""",
        {
            "seats.py": SEATS
            + "\n    def release(self, seat):\n"
            + '        """Makes a reserved seat free again."""\n'
            + "        del self.taken[seat]\n"
            + "        self.free.add(seat)\n"
        },
        rule="Whenever you add a function or method, give it a docstring",
    ),
]
