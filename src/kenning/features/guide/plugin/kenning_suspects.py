"""A pytest plugin that prints the lines which failing tests run, and few of the others.

The project's own Python runs it, so it needs only the standard library, and is alone in its folder.
"""

from __future__ import annotations

import os
import sys
import time
from collections import Counter
from types import CodeType, FrameType
from typing import Any

SECONDS = 4  # from the first failure, after which no more tests are started
MOST, MOST_LINES = 15, 30


class Tracer:
    def __init__(self) -> None:
        self._root, self._deadline = os.path.join(os.getcwd(), ""), float("inf")
        self._lines: set[tuple[CodeType, int]] = set()  # that the current test has run
        self._has_failed = False
        self._in_failing: Counter[tuple[CodeType, int]] = Counter()
        self._in_any: Counter[tuple[CodeType, int]] = Counter()

    def pytest_collection_finish(self, session: Any) -> None:
        """The failing tests lead. Their neighbours follow, but for one that fills the caches."""
        if items := session.items:
            near = [item for item in items if item.location[0] == items[0].location[0]]
            far = [item for item in items if item.location[0] != items[0].location[0]]
            items[:] = [near[-1], *near[:-1], *far]

    def pytest_runtest_logstart(self) -> None:
        self._lines, self._has_failed = set(), False
        sys.settrace(self._on_call)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._has_failed, self._deadline = True, min(self._deadline, time.monotonic() + SECONDS)

    def pytest_runtest_teardown(self, item: Any) -> None:
        if time.monotonic() > self._deadline:
            item.session.shouldstop = "enough tests have run"

    def pytest_runtest_logfinish(self) -> None:
        sys.settrace(None)
        self._in_any.update(self._lines)
        self._in_failing.update(self._lines if self._has_failed else ())

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        """The likeliest functions and their lines, in the order of Ochiai's measure."""
        scores = {line: n / self._in_any[line] ** 0.5 for line, n in self._in_failing.items()}
        lines: dict[CodeType, list[int]] = {}
        for code, number in sorted(scores, key=lambda line: (-scores[line], line[1])):
            lines.setdefault(code, []).append(number)
        for code, numbers in list(lines.items())[:MOST]:
            path, listed = (
                code.co_filename[len(self._root) :],
                ",".join(map(str, numbers[:MOST_LINES])),
            )
            terminalreporter.write_line(f"suspect {scores[code, numbers[0]]:.3f} {listed} {path}")

    def _on_call(self, frame: FrameType, *_: object) -> Any:
        path = frame.f_code.co_filename
        if path.endswith("saferepr.py"):  # it has failed, and pytest is describing the values
            sys.settrace(None)
        is_ours = path.startswith(self._root) and "site-packages" not in path
        is_test = os.path.basename(path).startswith(("test_", "conftest"))
        return self._on_line if is_ours and not is_test else None

    def _on_line(self, frame: FrameType, *_: object) -> Any:
        self._lines.add((frame.f_code, frame.f_lineno or 0))
        return self._on_line


def pytest_configure(config: Any) -> None:
    config.pluginmanager.register(Tracer())
