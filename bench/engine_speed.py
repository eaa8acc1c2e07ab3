"""Tokens a second of the plain engine, the tuned one and Ollama, on one model file.

    python -m bench.engine_speed --ollama PATH [--model local/smol3] [--busy]

Each has its default settings, and reads and answers the same prompts in turn. One asks for a
function to be rewritten, which speculation speeds up, and one for prose, which it does not.
"""

import argparse
import asyncio
import inspect
import os
import subprocess
import sys
import textwrap
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import httpx2
from msgspec.structs import replace

from bench.engine_servers import free_port, serving
from bench.engine_support import model_path, scratch_home
from bench.isolation import only_loopback
from kenning.models.local import builds, engines
from kenning.models.local.embedded import launch_for

REPLY_TOKENS = 100
CODE = "\n".join(map(inspect.getsource, (textwrap.shorten, textwrap.indent, textwrap.dedent)))
REQUESTS = {
    "code": "Write dedent again, with its variable margin renamed to common.",
    "prose": "In plain prose, tell a beginner when these functions are useful.",
}
Speeds = tuple[float, float]  # reading and writing


def prompt(number: int, request: str) -> str:
    """In ChatML, so that no engine's template adds to it. No two start alike, so none is cached."""
    return (
        f"<|im_start|>user\n{number}. {request[:5]}\n{CODE}\n{request}<|im_end|>\n"
        "<|im_start|>assistant\n<think>\n\n</think>\n"
    )


def embedded(model: Path, build: str, text: str) -> Speeds:
    engine = asyncio.run(engines.start(replace(launch_for(model, None), build=build)))
    body = {"prompt": text, "n_predict": REPLY_TOKENS, "temperature": 0}
    try:
        for sent in ({"prompt": "Hi", "n_predict": 2}, body):  # the first brings in the weights
            url = f"{engine.url}/completion"
            reply = httpx2.post(url, json=sent, headers=engine.headers, timeout=600)
    finally:
        asyncio.run(engines.stop(engine))
    timings = reply.json()["timings"]
    return timings["prompt_per_second"], timings["predicted_per_second"]


def ollama(url: str, text: str) -> Speeds:
    for sent, count in (("Hi", 2), (text, REPLY_TOKENS)):
        body = {"model": "m", "prompt": sent, "raw": True, "stream": False}
        body["options"] = {"num_predict": count, "temperature": 0}
        reply = httpx2.post(f"{url}/api/generate", json=body, timeout=600).json()
    return (
        1e9 * reply["prompt_eval_count"] / reply["prompt_eval_duration"],
        1e9 * reply["eval_count"] / reply["eval_duration"],
    )


def start_ollama(program: str, model: Path, folder: Path, stack: ExitStack) -> str:
    url = f"http://127.0.0.1:{free_port()}"
    env = {name: os.environ[name] for name in ("HOME", "PATH")}
    env |= {"OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    stack.enter_context(serving([program, "serve"], url, env))
    (recipe := folder / "Modelfile").write_text(f"FROM {model}\n")
    subprocess.run([program, "create", "m", "-f", recipe], env=env, check=True, capture_output=True)
    return url


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ollama", default="ollama")
    parser.add_argument("--model", default="local/smol3")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--busy", action="store_true", help="with one core kept busy")
    given = parser.parse_args()
    model = model_path(given.model)
    only_loopback()
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_home(tuned=bool(builds.tuned())))
        contenders: dict[str, Callable[[str], Speeds]] = {
            "Ollama": partial(ollama, start_ollama(given.ollama, model, folder, stack)),
            "plain": partial(embedded, model, ""),
        }
        if builds.tuned():
            contenders["tuned"] = partial(embedded, model, builds.tuned())
        if given.busy:
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(spinner.kill)
        rates: dict[tuple[str, str], list[float]] = defaultdict(list)
        for number in range(given.rounds):
            for kind, request in REQUESTS.items():
                for name, contender in contenders.items():
                    reads, writes = contender(prompt(number, request))
                    rates[name, "reads"].append(reads)
                    rates[name, f"writes {kind}"].append(writes)
    for (name, what), values in sorted(rates.items(), key=lambda item: item[0][1]):
        ratio = median(values) / median(rates["Ollama", what])
        print(f"{what:13} {name:7} {median(values):6.1f} tokens a second  {ratio:.2f} x Ollama")


if __name__ == "__main__":
    main()
