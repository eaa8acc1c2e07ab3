"""Further tasks to tune on, in source packages from PyPI. A model wrote them."""

from bench.tasks.task import SUITE, Task, planted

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

PRACTICE_REAL = [
    Task(
        "real-new-function",
        "add",
        "Add a function is_palindrome(text) to boltons/strutils.py. It should ignore case.",
        {},
        "from boltons.strutils import *; from boltons.strutils import is_palindrome as f; "
        "assert f('Anna') and not f('ab') and ordinalize(2) == '2nd' and slugify('A b') == 'a_b'",
        {
            "boltons/strutils.py": (
                "def under2camel(",
                "def is_palindrome(t):\n    return t.lower() == t.lower()[::-1]\n\n\ndef under2camel(",
            )
        },
        package="boltons==26.0.0",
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
    planted(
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
    planted(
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
    planted(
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
    planted(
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
    planted(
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
