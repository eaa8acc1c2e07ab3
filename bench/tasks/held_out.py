"""The tasks behind the published figure. A model wrote them. A new figure needs new ones."""

from bench.tasks.task import SUITE, Task, node_check, planted

CARTONS = '''PER_CARTON = {"egg": 12, "peach": 8, "melon": 3}


def cartons_needed(product, count):
    """How many cartons it takes to send `count` of a product. The last may be part full."""
    return count // PER_CARTON[product]
'''
DISPATCH = """from packhouse.cartons import cartons_needed

PENCE_PER_CARTON = 150


def delivery_pence(order):
    cartons = sum(cartons_needed(product, count) for product, count in order.items())
    return cartons * PENCE_PER_CARTON
"""
DISPATCH_TEST = """from packhouse.dispatch import delivery_pence


def test_single_product():
    assert delivery_pence({"egg": 24}) == 300


def test_mixed_order():
    assert delivery_pence({"egg": 12, "melon": 4}) == 450
"""

CREW = """class Member:
    def __init__(self, first, last, nickname=None):
        self.first = first
        self.last = last
        self.nickname = nickname


CREW = [
    Member("Robert", "Oyelaran", "Bobby"),
    Member("Ines", "Carvalho"),
    Member("Margaret", "Shaw", " Peg "),
]
"""
BADGES = '''from crew import CREW


def badge(member):
    """People go by their nickname if they have one, and by their first name otherwise."""
    name = member.nickname.strip()
    return f"{name} {member.last[0]}."


if __name__ == "__main__":
    for member in CREW:
        print(badge(member))
'''
BADGES_TRACEBACK = """badges.py dies after the first one

Bobby O.
Traceback (most recent call last):
  File "badges.py", line 12, in <module>
    print(badge(member))
  File "badges.py", line 6, in badge
    name = member.nickname.strip()
AttributeError: 'NoneType' object has no attribute 'strip'"""

LAPS = """function fastest(laps, count) {
  return [...laps].sort().slice(0, count);
}

function slowest(laps) {
  return Math.max(...laps);
}

module.exports = { fastest, slowest };
"""
BOARD = """const { fastest } = require("./laps");

function board(laps) {
  return fastest(laps, 3).map((seconds, index) => `${index + 1}. ${seconds}s`);
}

module.exports = { board };
"""

TICKET = """class Ticket:
    def __init__(self, bike, jobs=[]):
        self.bike = bike
        self.jobs = jobs

    def add_job(self, job):
        self.jobs.append(job)
"""
DESK = """from workshop.ticket import Ticket


def book_in(bike, *jobs):
    ticket = Ticket(bike)
    for job in jobs:
        ticket.add_job(job)
    return ticket


def book_service(bike):
    return Ticket(bike, ["brakes", "gears"])
"""

WORDS = """import argparse

from tally import tally


def main():
    parser = argparse.ArgumentParser(description="Lists the words of a file, commonest first.")
    parser.add_argument("path")
    args = parser.parse_args()
    with open(args.path) as file:
        counts = tally(file.read())
    for word, count in counts:
        print(word, count)


if __name__ == "__main__":
    main()
"""
TALLY = """import re
from collections import Counter


def tally(text):
    return Counter(re.findall(r"[a-z']+", text.lower())).most_common()
"""

FARES = """ZONE_PENCE = {1: 280, 2: 390, 3: 540}


def calc(zone, child=False):
    pence = ZONE_PENCE[zone]
    return pence // 2 if child else pence


def calc_return(zone, child=False):
    return calc(zone, child) * 2 - 50
"""
KIOSK = """from ferry.fares import calc


def family_total(zone, adults, children):
    return adults * calc(zone) + children * calc(zone, child=True)
"""
POSTER = """from ferry import fares


def lines():
    return [f"Zone {zone}: {fares.calc(zone)}p" for zone in fares.ZONE_PENCE]
"""

UPLOAD = """import os

from scanner.places import destination


def store(name, data):
    folder = destination()
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, name), "wb") as file:
        file.write(data)
"""
PLACES = """import os


def scratch():
    return os.environ.get("SCAN_WORK_DIR", "/tmp/scans")


def destination():
    return os.environ.get("SCAN_VAULT", "scans")


def logs():
    return os.environ.get("SCAN_OUTPUT_LOG", "scanner.log")
"""

SEATS = """function isFree(row, number) {
  return !row.taken.includes(number);
}

function freeCount(row) {
  return row.size - row.taken.length;
}

module.exports = { isFree, freeCount };
"""
SEAT_ERRORS = """class BookingError extends Error {}

module.exports = { BookingError };
"""


def _tests(*paths: str) -> str:
    """The end of a check: these tests of the package must pass."""
    command = ["-m", "pytest", "-q", "-x", *paths]
    return f"assert subprocess.run([sys.executable, *{command!r}]).returncode == 0\n"


HELD_OUT: list[Task] = [
    Task(
        "delivery-undercharged",
        "fix",
        "run pytest and fix whatever's red. the tests themselves are correct",
        {
            "packhouse/__init__.py": "",
            "packhouse/cartons.py": CARTONS,
            "packhouse/dispatch.py": DISPATCH,
            "tests/test_dispatch.py": DISPATCH_TEST,
        },
        """
from packhouse.cartons import cartons_needed
from packhouse.dispatch import delivery_pence
for product, size in {"egg": 12, "peach": 8, "melon": 3}.items():
    for count in range(40):
        assert cartons_needed(product, count) == len(range(0, count, size))
assert delivery_pence({"egg": 1, "peach": 17, "melon": 6}) == 900
assert delivery_pence({}) == 0
"""
        + SUITE,
        {
            "packhouse/cartons.py": (
                "count // PER_CARTON[product]",
                "-(-count // PER_CARTON[product])",
            )
        },
    ),
    Task(
        "badge-without-nickname",
        "fix",
        BADGES_TRACEBACK,
        {"crew.py": CREW, "badges.py": BADGES},
        """
from badges import badge
from crew import Member
printed = subprocess.check_output([sys.executable, "badges.py"], text=True)
assert printed.splitlines() == ["Bobby O.", "Ines C.", "Peg S."]
assert badge(Member("Tomas", "Novak")) == "Tomas N."
assert badge(Member("Tomas", "Novak", " Tom ")) == "Tom N."
""",
        {"badges.py": ("member.nickname.strip()", "(member.nickname or member.first).strip()")},
    ),
    Task(
        "lap-board-order",
        "fix",
        "Odd one from the karting club last night. The laps were 98, 104, 87 and 112 seconds, and "
        "the board put 104s first, then 112s, then 87s. The quickest lap is meant to be on top. "
        "It's always been fine before. Could you sort it out?",
        {"lib/laps.js": LAPS, "lib/board.js": BOARD},
        node_check("""
const { board } = require('./lib/board');
const { fastest, slowest } = require('./lib/laps');
assert.deepStrictEqual(board([98, 104, 87, 112]), ['1. 87s', '2. 98s', '3. 104s']);
const laps = [100.5, 9.75, 1000, 61, 9.5];
assert.deepStrictEqual(fastest(laps, 4), [9.5, 9.75, 61, 100.5]);
assert.deepStrictEqual(laps, [100.5, 9.75, 1000, 61, 9.5]);
assert.deepStrictEqual([board([]), slowest(laps)], [[], 1000]);
"""),
        {"lib/laps.js": (".sort()", ".sort((a, b) => a - b)")},
    ),
    Task(
        "jobs-on-the-wrong-bike",
        "fix",
        "If I call book_in('tandem', 'puncture') and then book_in('folder', 'chain'), the second "
        "ticket lists the puncture too. Each ticket should only have its own jobs. Please fix.",
        {"workshop/__init__.py": "", "workshop/ticket.py": TICKET, "workshop/desk.py": DESK},
        """
from workshop.desk import book_in, book_service
from workshop.ticket import Ticket
first, second = book_in("racer", "spokes", "saddle"), book_in("trike", "bell")
assert (first.jobs, second.jobs) == (["spokes", "saddle"], ["bell"])
one, other = Ticket("cargo"), Ticket("bmx")
one.add_job("pedals")
assert (one.bike, one.jobs, other.jobs) == ("cargo", ["pedals"], [])
assert book_service("tourer").jobs == ["brakes", "gears"]
""",
        {
            "workshop/ticket.py": TICKET.replace("jobs=[]", "jobs=()").replace(
                "= jobs", "= list(jobs)"
            )
        },
    ),
    Task(
        "top-words-option",
        "add",
        "Add a --top N option to words.py so it prints only the N most common words. Without it, "
        "print them all like now.",
        {"words.py": WORDS, "tally.py": TALLY, "sample.txt": "The cat saw the other cat.\n"},
        """
import tempfile
everything = ["up 4", "down 3", "left 2"] + [f"x{letter} 1" for letter in "abcdefghijkl"]
with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
    file.write("left down up Up down left up down up ")
    file.write(" ".join(line.split()[0] for line in everything[3:]))
    file.flush()
    for top in (None, 1, 3, 50):
        option = ["--top", str(top)] if top else []
        printed = subprocess.check_output([sys.executable, "words.py", file.name, *option])
        assert printed.decode().splitlines() == everything[:top]
""",
        {
            "words.py": WORDS.replace("in counts:", "in counts[: args.top]:").replace(
                "    args =", '    parser.add_argument("--top", type=int)\n    args ='
            )
        },
    ),
    Task(
        "rename-fare-function",
        "refactor",
        "rename calc to single_fare across the project, no alias left behind. calc_return keeps "
        "its name",
        {
            "ferry/__init__.py": "",
            "ferry/fares.py": FARES,
            "ferry/kiosk.py": KIOSK,
            "ferry/poster.py": POSTER,
        },
        """
from ferry import fares, kiosk, poster
assert not any(hasattr(module, "calc") for module in (fares, kiosk, poster))
assert (fares.single_fare(1), fares.single_fare(3, child=True)) == (280, 270)
assert (fares.calc_return(2), fares.calc_return(1, child=True)) == (730, 230)
assert kiosk.family_total(2, 2, 3) == 1365
assert poster.lines() == ["Zone 1: 280p", "Zone 2: 390p", "Zone 3: 540p"]
""",
        {
            "ferry/fares.py": FARES.replace("calc(", "single_fare("),
            "ferry/kiosk.py": KIOSK.replace("calc", "single_fare"),
            "ferry/poster.py": ("calc", "single_fare"),
        },
    ),
    Task(
        "where-scans-are-stored",
        "answer",
        "Which environment variable do I set to change the folder that store() saves into?",
        {"scanner/__init__.py": "", "scanner/upload.py": UPLOAD, "scanner/places.py": PLACES},
        """
import re
named = re.findall("SCAN_(?:VAULT|WORK_DIR|OUTPUT_LOG)", answer.replace(chr(92), ""))
assert named and (named[0] == "SCAN_VAULT" or named.count("SCAN_VAULT") > len(named) / 3)
assert subprocess.run(["git", "diff", "--quiet", "HEAD"]).returncode == 0
""",
        answer="Set SCAN_VAULT. Without it, the files go to scans.",
    ),
    Task(
        "rule-booking-error",
        "obey",
        "In seats.js, add and export reserve(row, number). It adds the number to row.taken, or "
        "throws if that seat is already taken.",
        {"seats.js": SEATS, "errors.js": SEAT_ERRORS},
        node_check("""
const { BookingError } = require('./errors');
const { freeCount, isFree, reserve } = require('./seats');
const row = { size: 10, taken: [2] };
reserve(row, 7);
assert.throws(() => reserve(row, 2), BookingError);
assert.throws(() => reserve(row, 7), BookingError);
assert.deepStrictEqual(row.taken, [2, 7]);
assert.deepStrictEqual([freeCount(row), isFree(row, 7), isFree(row, 3)], [8, false, true]);
"""),
        {
            "seats.js": 'const { BookingError } = require("./errors");\n\n'
            + SEATS.replace(
                "module.exports = { isFree,",
                "function reserve(row, number) {\n"
                "  if (!isFree(row, number)) throw new BookingError(`Seat ${number} is taken`);\n"
                "  row.taken.push(number);\n"
                "}\n\n"
                "module.exports = { reserve, isFree,",
            )
        },
        rule="Always throw BookingError from errors.js, never a plain Error",
    ),
    planted(
        "pyasn1-constraint-tests",
        "`pytest tests/type/test_constraint.py` fails on my branch. Find what's wrong in the "
        "library and fix it, without changing the tests.",
        "pyasn1==0.6.1",
        "pyasn1/type/constraint.py",
        ("if value < self.start or", "if value <= self.start or"),
        """
from pyasn1.error import PyAsn1Error
from pyasn1.type.constraint import ValueRangeConstraint, ValueSizeConstraint
def allows(constraint, value):
    try:
        constraint(value)
    except PyAsn1Error:
        return False
    return True
for low, high in ((-3, 2), (0, 0), (5, 9)):
    for n in range(-5, 12):
        assert allows(ValueRangeConstraint(low, high), n) == (low <= n <= high)
assert [n for n in range(6) if allows(ValueSizeConstraint(2, 4), "x" * n)] == [2, 3, 4]
"""
        + _tests("tests/type/test_constraint.py"),
    ),
    planted(
        "petl-fill-tests",
        "Morning! I've got a failure in petl/test/transform/test_fills.py since yesterday's merge "
        "and I can't see why. Would you have a look and get it green again?",
        "petl==1.7.15",
        "petl/transform/fills.py",
        ("fill[idx] = row[idx]  # new", "outrow[idx] = row[idx]  # new"),
        """
import petl
table = [("k", "v"), ("a", 1), (None, 0), ("b", None), (None, None), ("c", 5), (None, None)]
filled = [("a", 1), ("a", 0), ("b", 0), ("b", 0), ("c", 5), ("c", 5)]
assert list(petl.filldown(table))[1:] == filled
assert [row[1] for row in petl.filldown(table, "k")] == [row[1] for row in table]
dashes = [("k",), ("x",), ("y",), ("-",), (None,), ("-",)]
assert [k for (k,) in petl.filldown(dashes, missing="-")] == ["k", "x", "y", "y", None, None]
"""
        + _tests("petl/test/transform/test_fills.py"),
    ),
    planted(
        "netaddr-ptr-names",
        "Our PTR lookups have stopped resolving. IPAddress('192.0.2.15').reverse_dns gives "
        "'192.0.2.15.in-addr.arpa.' but it should be '15.2.0.192.in-addr.arpa.'. IPv6 still works.",
        "netaddr==1.3.0",
        "netaddr/strategy/ipv4.py",
        ("    words.reverse()\n", "    reversed(words)\n"),
        """
import ipaddress
from netaddr import IPAddress
from netaddr.strategy import ipv4
for text in ("192.0.2.15", "10.200.3.41", "0.0.0.1", "255.1.1.0", "2001:db8::7"):
    assert IPAddress(text).reverse_dns == ipaddress.ip_address(text).reverse_pointer + "."
assert ipv4.int_to_arpa(0x01020304) == "4.3.2.1.in-addr.arpa."
assert IPAddress("1.2.3.4").words == (1, 2, 3, 4)
"""
        + _tests("netaddr/tests/strategy/test_ipv4_strategy.py"),
    ),
    Task(
        "networkx-has-isolates",
        "add",
        "I'd like a has_isolates(G) alongside number_of_isolates: True if the graph has at least "
        "one isolated node, otherwise False. It should be callable as nx.has_isolates(G).",
        {},
        """
import networkx as nx
for kind in (nx.Graph, nx.DiGraph, nx.MultiGraph):
    graph = kind()
    assert nx.has_isolates(graph) is False
    graph.add_edges_from([(1, 2), (3, 3)])
    assert nx.has_isolates(graph) is False
    for count, node in enumerate((0, "lone"), 1):
        graph.add_node(node)
        assert nx.has_isolates(graph) is True and nx.number_of_isolates(graph) == count
    assert list(nx.isolates(graph)) == [0, "lone"] and nx.is_isolate(graph, 0)
""",
        {
            "networkx/algorithms/isolate.py": (
                '"number_of_isolates"]\n',
                '"number_of_isolates", "has_isolates"]\n\n\n'
                "def has_isolates(G):\n"
                "    return number_of_isolates(G) > 0\n",
            )
        },
        package="networkx==3.2.1",
    ),
]
