"""The tasks behind the published figure. A model wrote them, and their failures have been read."""

from bench.tasks.task import SUITE, Task, node_check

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

META_TRACEBACK = """One of our pages starts with an indented code block, and it kills the docs build. Minimal repro:

>>> markdown.markdown("    make install", extensions=["meta"])
Traceback (most recent call last):
  File "<stdin>", line 1, in <module>
  File "markdown/core.py", line 482, in markdown
    return md.convert(text)
  File "markdown/core.py", line 354, in convert
    self.lines = prep.run(self.lines)
  File "markdown/extensions/meta.py", line 77, in run
    meta[key].append(m2.group('value').strip())
KeyError: None

It should render as a code block, the same as it does without the extension."""
MARKDOWN_TESTS = """
tests = ["tests/test_extensions.py", "tests/test_syntax/extensions/test_toc.py"]
assert subprocess.run([sys.executable, "-m", "pytest", "-q", "-x", *tests]).returncode == 0
"""


def _planted(
    name: str, prompt: str, package: str, path: str, bug: tuple[str, str], check: str
) -> Task:
    """A bug planted in a real project. `bug` is (right, wrong)."""
    return Task(name, "fix", prompt, {path: bug}, check, {path: bug[::-1]}, package=package)


HELD_OUT: list[Task] = [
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
    _planted(
        "tomlkit-utils-test",
        "pytest tests/test_utils.py has 2 failures on my branch. Fix the library, leave the tests alone.",
        "tomlkit==0.13.2",
        "tomlkit/_utils.py",
        ("sign = m.group(11)[0]", "sign = m.group(12)[0]"),
        """
import tomlkit
for zone, minutes in {"-03:30": -210, "+05:45": 345, "-00:30": -30, "-11:00": -660, "Z": 0}.items():
    text = f"at = 2021-03-04T05:06:07{zone}"
    document = tomlkit.parse(text)
    assert document["at"].utcoffset().total_seconds() == minutes * 60
    assert tomlkit.dumps(document) == text
tests = ["tests/test_utils.py", "tests/test_api.py", "tests/test_items.py"]
assert subprocess.run([sys.executable, "-m", "pytest", "-q", "-x", *tests]).returncode == 0
""",
    ),
    _planted(
        "parso-red-after-rebase",
        "just rebased and now test/test_parser_tree.py is red. find what broke and fix it",
        "parso==0.8.4",
        "parso/python/tree.py",
        (
            "== 'return_stmt' \\\n"
            "                        or element.type == 'keyword' and element.value == 'return':",
            "== 'return_stmt':",
        ),
        r"""
import parso
code = "def f(a):\n    if a:\n        return\n    def g():\n        return\n    raise\n    return 2\n"
function = parso.parse(code).children[0]
assert [node.start_pos[0] for node in function.iter_return_stmts()] == [3, 7]
assert [node.start_pos[0] for node in function.iter_raise_stmts()] == [6]
tests = ["test/test_parser_tree.py", "test/test_parser.py"]
assert subprocess.run([sys.executable, "-m", "pytest", "-q", "-x", *tests]).returncode == 0
""",
    ),
    _planted(
        "markdown-leading-code-crash",
        META_TRACEBACK,
        "markdown==3.7",
        "markdown/extensions/meta.py",
        ("if m2 and key:", "if m2:"),
        r"""
import markdown
for text in ["    make install", "    one\n    two\n\nText", "    a: b\nAfter"]:
    md = markdown.Markdown(extensions=["meta"])
    assert md.convert(text) == markdown.markdown(text) and md.Meta == {}
md = markdown.Markdown(extensions=["meta"])
assert md.convert("Tags: red\n    blue\n\nBody") == "<p>Body</p>"
assert md.Meta == {"tags": ["red", "blue"]}
"""
        + MARKDOWN_TESTS,
    ),
    _planted(
        "markdown-repeated-heading-ids",
        "Our changelog has a 'Fixed' heading under every release. With the toc extension the first "
        "two get the ids fixed and fixed_1, but all the later ones are fixed_1 as well, so their "
        "links jump to the wrong place. They should carry on with fixed_2, fixed_3 and so on.",
        "markdown==3.7",
        "markdown/extensions/toc.py",
        ("while id in ids or not id:", "if id in ids or not id:"),
        r"""
import re, markdown
def ids(*headings):
    text = "\n\n".join("## " + heading for heading in headings)
    return re.findall(r'id="(.*?)"', markdown.markdown(text, extensions=["toc"]))
assert ids(*["Fixed"] * 12) == ["fixed"] + [f"fixed_{n}" for n in range(1, 12)]
assert ids("A", "B", "A", "B", "A") == ["a", "b", "a_1", "b_1", "a_2"]
"""
        + MARKDOWN_TESTS,
    ),
    _planted(
        "stdnum-isbn-ending-in-x",
        "isbn.is_valid('0-8044-2957-X') returns False, but that's a real ISBN. It seems to reject "
        "every one that ends in X, other ISBN-10s are accepted.",
        "python-stdnum==1.20",
        "stdnum/isbn.py",
        ("return 'X' if check == 10 else str(check)", "return str(check)"),
        """
from stdnum import isbn
for n in range(100):
    body = f"0804429{n:02}"
    right = "0123456789X"[sum(i * int(d) for i, d in enumerate(body, 1)) % 11]
    assert [c for c in "0123456789X" if isbn.is_valid(body + c)] == [right]
assert isbn.validate("0-8044-2957-x") == "080442957X"
assert isbn.is_valid("978-0-471-11709-4") and not isbn.is_valid("978-0-471-11709-X")
assert isbn.to_isbn10(isbn.to_isbn13("080442957X")) == "080442957X"
""",
    ),
    Task(
        "tomlkit-file-exists",
        "add",
        "Please add an exists() method to TOMLFile: True if there is a file at its path, False if "
        "not. I want to check before calling read().",
        {},
        """
import pathlib, tempfile
from tomlkit.toml_file import TOMLFile
with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "a.toml")
    files = [TOMLFile(path), TOMLFile(str(path))]
    assert all(file.exists() is False for file in files) and not path.exists()
    path.write_text("a = 1")
    assert all(file.exists() is True and file.read() == {"a": 1} for file in files)
tests = ["tests/test_toml_file.py", "tests/test_api.py"]
assert subprocess.run([sys.executable, "-m", "pytest", "-q", "-x", *tests]).returncode == 0
""",
        {
            "tomlkit/toml_file.py": (
                "    def read(self)",
                "    def exists(self) -> bool:\n"
                "        return os.path.isfile(self._path)\n\n"
                "    def read(self)",
            )
        },
        package="tomlkit==0.13.2",
    ),
]
