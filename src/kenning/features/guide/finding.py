"""Finds the code that a request is most likely about.

The evidence is the files and definitions that the request names, its words, and the frames of a
traceback. It spreads from a failing test to what that calls, and on to what those call.
"""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import filterfalse, islice
from pathlib import Path

from kenning.features.guide.excerpts import (
    IDENTIFIER,
    Excerpt,
    excerpts_of,
    identifiers_in,
    stems_of,
)
from kenning.features.guide.source import MAX_FILE_BYTES, is_aside, is_program, is_test, read_source
from kenning.protocol.words import valid_unicode
from kenning.store.words import STOP_WORDS, query_words, split_words, stem
from kenning.workspace.outline import language_of
from kenning.workspace.ripgrep import ripgrep, walk_files

MAX_FILES = 100_000
MAX_MATCHES = 300_000
MAX_PARSED = 12  # files, for each search
TEST_LINES = 12  # before the failing one
MAP_FILES = 20

# What each kind of evidence adds to an excerpt's score. The best match of words adds 1.
NAMED = 3.0
IN_NAMED_FILE = 0.8
IN_TRACEBACK = 2.0
INNERMOST = 2.0  # of its frames in the program
IN_NAMED_MODULE = 0.6  # times its score, if a word of the request is its file's name
IN_NAMED_CLASS = 0.8
IN_RECENT_FILE = 0.4
HOLDS_SYMBOL = 0.6  # all those that the request quotes, such as `<<`
NAMED_AFTER_QUOTED = 0.6  # as `visit_For` is after `for`, which a search by words passes over
BESIDE_TRACEBACK = 0.3  # what words count for, when there is one
LIKE_THE_TEST = 0.8  # the words of its name
ONLY_IN_FAILING = 4.0  # the line that most sets the failing tests apart from the others
PASSES_ON = 0.6  # times its score, where a trace shows what it calls
CALL_DEPTH = 3
CALLED = 0.6  # of the caller's score

_LIKE_CODE = re.compile(
    r"\w+(?=[(=])|(?<=`)[\w.]+|\w*_\w+|\b\w*[a-z][A-Z]\w*|(?<=\w\.)\w+|(?<=[a-z,] )[A-Z][a-z]\w*"
)
_QUOTED = re.compile(r"`([^`\n]{1,80})`")
_SYMBOL = re.compile(r"[-+*/%&|^~<>=!?:#@$]{2,}")
_NOT_OURS = re.compile(r"(?:^|/)(?:node_modules|__pycache__|site-packages)/")  # ignored or not
_PATH = re.compile(r"[\w@~./-]*\w")
_CALLED_A_FILE = re.compile(r"\b[Tt]he ([a-z]{3,30}) file\b")
_SUSPECT = re.compile(r"(?m)^suspect (\d+\.\d+) (\d+(?:,\d+)*) (.+)")  # as plugin/ prints them
_FRAME = re.compile(r'File "([^"\n]+)", line (\d+)|([\w@./-]{1,300}\.\w+):(\d+)')


class Finder:
    """Looks only into files that `may_read` allows."""

    def __init__(self, root: Path, may_read: Callable[[Path], bool]) -> None:
        self._root, self._may_read = root, may_read
        self.paths: list[str] = []
        self._by_name: dict[str, list[str]] = {}
        self._excerpts: dict[str, list[Excerpt]] = {}

    def refresh(self) -> None:
        """Lists the files, and forgets what was in them."""
        found = islice(walk_files(self._root), MAX_FILES)
        self.paths = sorted(
            path for path in found if valid_unicode(path) == path and not _NOT_OURS.search(path)
        )
        self._by_name, self._excerpts = {}, {}
        for path in self.paths:
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)

    @property
    def is_large(self) -> bool:
        """Whether its code must be searched, since not all of it can be looked at."""
        return len(self.paths) > MAP_FILES

    def named_in(self, text: str) -> list[str]:
        """The project's files that a text names, by their path, the end of it, or as "the X file"."""
        found: list[str] = []
        for word in dict.fromkeys(_PATH.findall(text[:20_000])):
            word = word.removeprefix("@").removeprefix(f"{self._root}/").removeprefix("./")
            if not os.path.isabs(word) and ".." not in word and os.path.isfile(self._root / word):
                found.append(word)
            elif "." in word and word.rpartition("/")[2] in self._by_name:
                namesakes = self._by_name[word.rpartition("/")[2]]
                found += [p for p in namesakes if _ends_alike(p, word)][:3]
        for word in [] if found else _CALLED_A_FILE.findall(text[:20_000]):
            alike = [path for path in self.paths if word in split_words(path.rpartition("/")[2])]
            if len(alike) == 1:
                return alike
        return list(dict.fromkeys(found))

    def map(self, near: Collection[str]) -> str:
        """The files, or of a large project those beside `near` and its top folders."""
        paths = [path for path in self.paths if not path.startswith(".")]
        if len(paths) <= MAP_FILES:
            return ", ".join(paths)
        folders = {os.path.dirname(path) for path in near}
        beside = [p for p in paths if os.path.dirname(p) in folders and language_of(p)]
        tops = sorted({path.partition("/")[0] + "/" for path in paths if "/" in path})
        return ", ".join([*tops[: MAP_FILES // 2], *beside[: MAP_FILES // 2], "..."])

    def rank(self, request: str, failure: str = "", recent: Sequence[str] = ()) -> list[Excerpt]:
        """The best first. `recent` are the files that the conversation has been about."""
        named, frames = self.named_in(request), list(self._frames(f"{failure}\n{request}"))
        self._load([*named, *recent, *(path for path, _ in frames)])
        modules = self._modules_in(request) if self.is_large else []
        self._load(modules)
        if not self.is_large:
            self._load([path for path in self.paths if language_of(path)])
        for path in named:  # or the words of a path would count as the request's
            request = re.sub(rf"\S*{re.escape(Path(path).name)}", " ", request)
        failing = self._failing(frames)
        scores: dict[Excerpt, float] = defaultdict(float, self._by_names(request))
        for excerpt, score in self._by_words(request).items():
            path = excerpt.source.path
            score *= 1 if excerpt.is_callable or not excerpt.source.is_code else 0.5
            scores[excerpt] += score * (BESIDE_TRACEBACK if failing else 1)
            scores[excerpt] *= 1 + IN_NAMED_MODULE * (path in modules)
            if not (failing and is_test(path)):
                scores[excerpt] += (IN_NAMED_FILE if path in named else 0) + (
                    IN_RECENT_FILE if path in recent else 0
                )
            if path not in named and (not is_program(path) or is_aside(path)):
                scores[excerpt] /= 3
        for excerpt in self._with_symbols(request):
            scores[excerpt] += HOLDS_SYMBOL
        for excerpt in self._named_after_quoted(request):
            scores[excerpt] += NAMED_AFTER_QUOTED
        for excerpt, line in failing.items():
            scores[excerpt] += IN_TRACEBACK
            if is_test(excerpt.source.path):
                excerpt.focus = range(max(line - TEST_LINES, excerpt.lines.start), line + 3)
                for tested, score in self._by_words(excerpt.title).items():
                    scores[tested] += score * LIKE_THE_TEST if is_program(tested.source.path) else 0
        for excerpt in _innermost(failing):
            scores[excerpt] += INNERMOST
        callers = list(failing) or sorted(scores, key=scores.__getitem__, reverse=True)[:1]
        followed = set(callers)
        for _ in range(CALL_DEPTH):
            called = self._called_by({caller: scores[caller] for caller in callers}, failing)
            for excerpt in called.keys() - followed:
                scores[excerpt] += called[excerpt]
            best = sorted(called, key=called.__getitem__, reverse=True)
            followed.update(callers := [each for each in best if each not in followed][:2])
        traced = self._traced(failure)
        for excerpt in self._all():
            # The test must keep its place beside them, or the model would not be shown it.
            is_the_test = traced and excerpt in failing and is_test(excerpt.source.path)
            gain = ONLY_IN_FAILING if is_the_test else traced.get(excerpt, 0)
            excerpt.score = scores[excerpt] + gain
            if excerpt.traced and excerpt.only_passes_on and excerpt not in _innermost(failing):
                excerpt.score *= PASSES_ON
        return sorted(self._all(), key=lambda excerpt: -excerpt.score)

    def using(self, names: set[str]) -> list[Excerpt]:
        self._load(self._holding(names, whole_words=True))
        return [each for each in self._all() if each.source.is_code and each.uses & names]

    def _all(self) -> list[Excerpt]:
        return [excerpt for excerpts in self._excerpts.values() for excerpt in excerpts]

    def _load(self, paths: Sequence[str]) -> None:
        for path in paths:
            if path not in self._excerpts and self._may_read((self._root / path).resolve()):
                source = read_source(self._root, path)
                self._excerpts[path] = list(excerpts_of(source)) if source else []

    def _holding(self, words: Collection[str], *, whole_words: bool = False) -> list[str]:
        """The files that hold the most of the rarest of these words, code before the rest."""
        if not words:
            return []
        flags = ["--only-matching", "--fixed-strings", "--with-filename", "--null"]
        flags += [f"--max-filesize={MAX_FILE_BYTES}", "--max-count=500"]
        flags += ["--word-regexp" if whole_words else "--ignore-case"]
        patterns = [f"--regexp={word}" for word in sorted(words, key=len, reverse=True)]
        holders: dict[bytes, set[str]] = defaultdict(set)
        for record in islice(ripgrep(self._root, [*flags, *patterns, "."]), MAX_MATCHES):
            path, _, word = record.partition(b"\0")
            holders[word.lower()].add(path.decode(errors="replace").removeprefix("./"))
        scores: dict[str, float] = defaultdict(float)
        for paths in holders.values():
            for name in filterfalse(_NOT_OURS.search, paths):
                weight = 1 if is_program(name) else 0.4
                scores[name] += weight * math.log(1 + len(self.paths) / len(paths))
        return sorted(scores, key=lambda name: (-scores[name], name))[:MAX_PARSED]

    def _frames(self, text: str) -> Iterator[tuple[str, int]]:
        """The project's lines in a traceback, from 0."""
        lines = (line for line in text.split("\n") if "Warning: " not in line)
        for found in islice(_FRAME.finditer("\n".join(lines)), 60):
            for path in self.named_in(found[1] or found[3])[:1]:
                yield path, int(found[2] or found[4]) - 1

    def _failing(self, frames: list[tuple[str, int]]) -> dict[Excerpt, int]:
        """The frames of the first failure, each with its line. A second test begins another."""
        found: dict[Excerpt, int] = {}
        for path, line in frames:
            for excerpt in self._excerpts.get(path, []):
                if line in excerpt.lines:
                    if is_test(path) and any(
                        is_test(e.source.path) for e in found.keys() - {excerpt}
                    ):
                        return found
                    found[excerpt] = line
        return found

    def _modules_in(self, request: str) -> list[str]:
        words = set(query_words(request))
        named = (paths for name, paths in self._by_name.items() if name.partition(".")[0] in words)
        return [path for paths in named for path in paths if is_program(path)][:MAX_PARSED]

    def _with_symbols(self, request: str) -> list[Excerpt]:
        symbols = set(_SYMBOL.findall(" ".join(_QUOTED.findall(request))))
        return [e for e in self._all() if symbols and symbols <= set(_SYMBOL.findall(e.code))]

    def _named_after_quoted(self, request: str) -> list[Excerpt]:
        quoted = STOP_WORDS.intersection(split_words(" ".join(_QUOTED.findall(request))))
        return [e for e in self._all() if quoted.intersection(split_words(e.name)[-2:])]

    def _traced(self, failure: str) -> dict[Excerpt, float]:
        """Also notes in each excerpt which of its lines were run."""
        found = [
            one for one in _SUSPECT.findall(failure) if one[2] in self.paths and is_program(one[2])
        ]
        self._load([path for _, _, path in found])
        gains = {}
        for score, listed, path in reversed(found):
            lines = [int(number) - 1 for number in listed.split(",")]
            for excerpt in self._excerpts.get(path, []):
                if own := [line for line in lines if line in excerpt.lines]:
                    excerpt.traced = list(dict.fromkeys([*own, *excerpt.traced]))
                if lines[0] in excerpt.lines:
                    gains[excerpt] = (
                        ONLY_IN_FAILING * (float(score) / (float(found[0][0]) or 1)) ** 2
                    )
        return gains

    def _by_words(self, request: str) -> dict[Excerpt, float]:
        """BM25, in which a word of the name counts for several. The best scores 1."""
        wanted = {stem(word) for word in query_words(request) if len(word) > 1}
        self._load(self._holding([word for word in wanted if len(word.encode()) > 2]))
        excerpts = self._all()
        counts = [Counter(stems_of(excerpt.text)) for excerpt in excerpts]
        for excerpt, count in zip(excerpts, counts, strict=True):
            count.update([*excerpt.title_words] * 3 + stems_of(Path(excerpt.source.path).stem))
        usual = sum(count.total() for count in counts) / max(len(counts), 1) or 1
        holders = {word: sum(word in count for count in counts) for word in wanted}
        scores = [
            sum(
                math.log(1 + len(counts) / holders[word])
                * count[word]
                / (count[word] + 0.6 + 0.6 * count.total() / usual)
                for word in wanted & count.keys()
            )
            for count in counts
        ]
        best = max(scores, default=0) or 1
        return {excerpt: score / best for excerpt, score in zip(excerpts, scores, strict=True)}

    def _by_names(self, request: str) -> dict[Excerpt, float]:
        """A name that is also a plain word counts for less, unless it is written as code."""
        as_code = set(IDENTIFIER.findall(" ".join(_LIKE_CODE.findall(request))))
        self._load(self._holding(sorted(as_code)[:40], whole_words=True))
        scores: dict[Excerpt, float] = {}
        mentioned = set(IDENTIFIER.findall(request))
        for name, defining in self._defining(mentioned).items():
            for excerpt in (excerpts := [each for each in defining if each.name == name]):
                is_owner_named = any(owner.name in mentioned for owner in excerpt.owners)
                is_qualified = f"{Path(excerpt.source.path).stem}.{name}" in request
                share = 1 if is_owner_named or is_qualified else len(excerpts) ** -0.5
                scores[excerpt] = NAMED * share * (1 if name in as_code else 0.2)
        classes = self._with_bases(as_code)
        for excerpt in self._all():
            if excerpt.is_callable and any(owner.name in classes for owner in excerpt.owners):
                scores[excerpt] = max(scores.get(excerpt, 0), IN_NAMED_CLASS)
        return scores

    def _with_bases(self, names: set[str]) -> set[str]:
        headings = {
            excerpt.source.lines[owner.code_start]
            for excerpt in self._all()
            for owner in excerpt.owners
            if owner.is_class and owner.name in names
        }
        return identifiers_in("\n".join(headings))

    def _called_by(
        self, callers: dict[Excerpt, float], failing: dict[Excerpt, int]
    ) -> dict[Excerpt, float]:
        """More so if the caller is named after it, as a test is, or failed where it calls it."""
        scores: dict[Excerpt, float] = defaultdict(float)
        used = {caller: caller.uses for caller in callers}
        self._load(self._holding(sorted(set().union(*used.values()))[:200], whole_words=True))
        for caller, names in used.items():
            at_fault = identifiers_in(
                caller.source.lines[failing[caller]] if caller in failing else ""
            )
            around = names | {owner.name for owner in caller.owners}
            for name, excerpts in self._defining(names - {caller.name}).items():
                excerpts = [each for each in excerpts if is_program(each.source.path)]
                own = [e for e in excerpts if e.source is caller.source and not e.owners]
                excerpts = own or excerpts  # it hides those of other files
                places = {(each.source.path, *(o.name for o in each.owners)) for each in excerpts}
                for excerpt in excerpts:
                    owners = {owner.name for owner in excerpt.owners}
                    is_sure = not owners or owners & around
                    weight = 1 / len(places) ** 0.25 if is_sure else 0.5 / len(places) ** 0.5
                    title = excerpt.title_words
                    weight *= 0.7 + 0.6 * len(title & caller.title_words) / max(len(title), 1)
                    weight *= 1.5 if name in at_fault else 1
                    is_near = excerpt.source is caller.source
                    weight *= 1 if excerpt.is_callable else 0.8 if is_near else 0.4
                    weight *= 1 if excerpt.name == name else 0.6  # a constructor
                    scores[excerpt] = max(scores[excerpt], callers[caller] * CALLED * weight)
        return scores

    def _defining(self, names: set[str]) -> dict[str, list[Excerpt]]:
        found = defaultdict(list)
        for excerpt in self._all():
            for name in names & excerpt.known_as:
                found[name].append(excerpt)
        return found


def _innermost(failing: Collection[Excerpt]) -> list[Excerpt]:
    """Python prints it last, and most languages first."""
    frames = [each for each in failing if is_program(each.source.path)]
    return frames[-1:] if frames and frames[-1].source.path.endswith(".py") else frames[:1]


def _ends_alike(path: str, written: str) -> bool:
    """A traceback may come from another machine, where the project lay in another folder."""
    return f"/{path}".endswith(f"/{written}") or written.endswith(f"/{path}")
