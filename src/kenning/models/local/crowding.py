"""Keeps the engine from collapsing when other programs want its cores.

Its threads meet hundreds of times a token, and spin while they wait. That is fastest on free cores,
and ruinous when the awaited thread has none. GNU OpenMP stops spinning while it has more threads
than there are processors, so an idle team of threads is held for as long as the machine is busy.
"""

import ctypes
import os
import threading

import psutil

SAMPLE_SECONDS = 0.5
TOLERATED_CORES = 0.4  # that others may take from the engine's threads


def yield_when_crowded(threads: int) -> None:
    """Stops the engine's threads from spinning while the machine is busy. Linux only."""
    processors = os.sched_getaffinity(0)
    engine, calm = psutil.Process(), threading.Event()
    calm.set()
    while True:
        shares = psutil.cpu_percent(SAMPLE_SECONDS, percpu=True)
        in_use = sum(share for number, share in enumerate(shares) if number in processors)
        by_others = (in_use - engine.cpu_percent()) / 100
        if by_others + threads <= len(processors) + TOLERATED_CORES:
            calm.set()
        elif calm.is_set():
            calm = threading.Event()
            threading.Thread(target=_hold_team, args=(len(processors) + 1, calm)).start()


def _hold_team(size: int, until: threading.Event) -> None:
    """Starts an idle team of OpenMP threads, which lives as long as this thread."""
    ctypes.CDLL("libgomp.so.1").GOMP_parallel(ctypes.CDLL(None).getpid, None, size, 0)
    until.wait()
