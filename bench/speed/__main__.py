"""Installs the peers, then measures everything in a network namespace that has only loopback."""

import argparse
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from bench.checkpoints import make_tree
from bench.isolation import is_isolated, only_loopback
from bench.speed import contenders, seeding
from bench.speed.chart import draw
from bench.speed.measure import Run, run
from tests.support.ken import REPOSITORY
from tests.support.scripted import ScriptedModel

STEPS = 30
AUTO = ("--mode", "auto")
# Each: its name, our figure, what it is divided by, and the most that the ratio may be.
TARGETS = [
    ("start to first request, 30 rules, ms", "start Kenning", "start Codex", 1.0),
    ("the same, ms", "start Kenning", "start Claude Code", None),
    ("the same over https, ms", "start https", "start Codex over https", 1.0),
    ("start with 300 rules, ms", "start 300 rules", "start Codex", 1.3),
    ("peak memory with 30 rules, MB", "memory Kenning", "memory pi", 0.5),
    ("peak memory with 300 rules, MB", "memory 300 rules", "memory pi", 0.6),
    ("a read step, ms", "read Kenning", "read pi", 0.35),
    ("a read-only shell step, ms", "shell Kenning", "shell pi", 0.5),
    ("a sandboxed writing step, ms", "write Kenning", "write Codex", 0.4),
    ("the same with 300 rules and 30 checks, ms", "write 300 rules", "write Codex", 0.4),
    ("the same among 100,000 files, ms", "write large tree", "large limit", 1.0),
    ("system prompt and tools, bytes", "bytes Kenning", "bytes limit", 1.0),
    ("a step at 1,000 messages, ms", "step at 1,000", "step at 10", 2.0),
    ("start with 10,000 sessions, ms", "start 10,000 sessions", "start Kenning", 1.15),
    ("start with five MCP servers, ms", "start five servers", "start Kenning", 1.15),
]
CHARTED = {
    "start": "Start to first request, ms",
    "read": "A read step, ms",
    "shell": "A read-only shell step, ms",
    "write": "A writing shell step, sandboxed, ms",
    "bytes": "System prompt and tools, bytes",
    "memory": "Peak memory, MB",
}


def measure(scratch: Path, peers: Path, rounds: int) -> dict[str, float]:
    model = ScriptedModel()
    model.strict = False  # the peers' requests are not ours to judge

    secure = ScriptedModel(seeding.new_certificate(scratch))
    secure.strict = False

    def ken(
        name: str, rules: int = 30, checks: int = 0, server: ScriptedModel = model
    ) -> contenders.Contender:
        made = contenders.kenning(scratch / name, server.env("messages"))
        seeding.add_knowledge(made, rules, [rf"code(*.txt, \bcall{n}\()" for n in range(checks)])
        return made

    programs = {
        "Kenning": ken("plain"),
        "Codex": contenders.codex(scratch / "codex", peers, model),
        "Claude Code": contenders.claude(scratch / "claude", peers, model),
        "pi": contenders.pi(scratch / "pi", peers, model),
        "300 rules": ken("rules", 300, 30),
        "10,000 sessions": ken("sessions"),
        "five servers": ken("servers"),
        "https": ken("https", server=secure),
        "Codex over https": contenders.codex(scratch / "codex-https", peers, secure),
    }
    servers = {name: secure if "https" in name else model for name in programs}
    for name in ("https", "Codex over https"):
        programs[name].env["SSL_CERT_FILE"] = str(scratch / "authority.pem")
    seeding.add_sessions(programs["10,000 sessions"], 10_000, 4)
    seeding.add_servers(programs["five servers"], 5)
    long = ken("long")
    long.env["KEN_CONTEXT_WINDOW"] = "1000000"
    samples: defaultdict[str, list[float]] = defaultdict(
        list, {"bytes limit": [7500], "large limit": [300]}
    )

    def steps(label: str, done: Run, proof: str, count: int = STEPS) -> None:
        if proof not in done.requests[-1].results[-1]:
            raise SystemExit(f"{label}: the step failed: {done.requests[-1].results[-1]}")
        samples[label] += done.step_ms[:count]

    for name, program in programs.items():
        run(program, servers[name], [])  # warms the disk cache, and each program's own
    for number in range(rounds):  # interleaved, so that a busy moment falls on all alike
        for name, program in programs.items():
            for _ in range(3):
                done = run(
                    program,
                    servers[name],
                    [] if name == "Claude Code" else [program.read("f0.txt")],
                )
                for figure, value in (
                    ("start", done.start_ms),
                    ("memory", done.memory_mb),
                    ("bytes", done.fixed_bytes),
                ):
                    samples[f"{figure} {name}"].append(value)
        files = [f"f{n}.txt" for n in range(STEPS)]
        for name in ("Kenning", "pi"):
            program = programs[name]
            steps(f"read {name}", run(program, model, [*map(program.read, files)]), "line of file")
            steps(
                f"shell {name}",
                run(program, model, [program.shell(f"cat {f}") for f in files]),
                "line of file",
            )
        for name, flags in (("Kenning", AUTO), ("300 rules", AUTO), ("Codex", ())):
            program = programs[name]
            writes = [
                program.shell(f"echo written {number} {n} | tee out.txt") for n in range(STEPS)
            ]
            steps(f"write {name}", run(program, model, writes, flags), f"written {number}")
        for size in (10, 1000):
            for _ in range(3):
                flags = ("--resume", seeding.add_sessions(long, 1, size + 2 * (size == 10)))
                steps(
                    f"step at {size:,}",
                    run(long, model, [*map(long.read, files[:6])], flags),
                    "line of file",
                )
    make_tree((large := ken("large")).workspace, 100_000)
    subprocess.run(
        "git add -A && git commit -qm More",
        shell=True,
        cwd=large.workspace,
        env=large.env,
        check=True,
    )
    done = run(large, model, [large.shell(f"echo {n} | tee out.txt") for n in range(STEPS)], AUTO)
    samples["write large tree"] = done.step_ms[1:]
    print(
        f"Among 100,000 files, the start took {done.start_ms:,.0f} ms, and the first command {done.step_ms[0]:,.0f} ms."
    )
    return {label: median(values) for label, values in samples.items()}


def report(figures: dict[str, float], chart: Path) -> None:
    print("| figure | Kenning | against | ratio | target |\n|---|---|---|---|---|")
    for title, ours, theirs, limit in TARGETS:
        ratio = figures[ours] / figures[theirs]
        against = f"{figures[theirs]:,.1f} ({theirs.partition(' ')[2]})"
        verdict = (
            "" if limit is None else f"at most {limit:g}: {'met' if ratio <= limit else 'missed'}"
        )
        print(f"| {title} | {figures[ours]:,.1f} | {against} | {ratio:.2f} | {verdict} |")
    groups = {
        title: {
            name: figures[f"{key} {name}"]
            for name in ("Kenning", "Codex", "Claude Code", "pi")
            if f"{key} {name}" in figures
        }
        for key, title in CHARTED.items()
    }
    chart.write_text(draw(groups))
    print(f"\nDrew {chart}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.speed", description=__doc__)
    parser.add_argument(
        "--peers", type=Path, default=REPOSITORY / ".venv/peers", help="where npm installs them"
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--chart", type=Path, default=REPOSITORY / "docs/images/speed.svg")
    args = parser.parse_args()
    # Not under /tmp, which both sandboxes treat specially.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        if is_isolated():
            report(measure(Path(scratch), args.peers.resolve(), args.rounds), args.chart)
            return
        print(
            ", ".join(
                f"{name} {version}"
                for name, version in contenders.install_peers(args.peers).items()
            )
        )
        seeding.add_knowledge(
            contenders.kenning(Path(scratch, "ken"), {}), 30
        )  # fetches the embedding model
    only_loopback()


main()
