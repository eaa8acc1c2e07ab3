"""Has a real Ollama and a real llama-server each serve a tool-calling turn with the tiny model.

    python -m bench.engine_servers --ollama PATH --llama-server PATH

Both are on conda-forge, as `ollama` and `llama.cpp`. Give each an environment of its own: in a
shared one, Ollama loads the other's ggml and crashes.
"""

import argparse
import asyncio
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from bench.engine_support import scratch_home
from kenning.app.project import Project
from kenning.models.local.embedded import model_file

START_SECONDS = 60


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(argv: list[str], ready_at: str, env: dict[str, str]) -> Iterator[None]:
    with subprocess.Popen(
        argv, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT
    ) as server:
        try:
            deadline = time.monotonic() + START_SECONDS
            while server.poll() is None and time.monotonic() < deadline:
                with suppress(httpx2.TransportError):
                    if httpx2.get(ready_at, trust_env=False).is_success:
                        break
                time.sleep(0.2)
            else:
                raise SystemExit(f"{argv[0]} did not start.")
            yield
        finally:
            server.terminate()


def creates_a_file(folder: Path, env: dict[str, str], model: str, url: str) -> bool:
    folder.mkdir()
    argv = [sys.executable, "-m", "kenning", "--mode", "auto", "Create hello.txt containing hi"]
    env = env | {"KEN_MODEL": model, "KEN_BASE_URL": url, "KEN_OFFLINE": "1"}
    done = subprocess.run(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL)
    passed = done.returncode == 0 and (folder / "hello.txt").exists()
    print(f"{folder.name}: {'passed' if passed else 'FAILED'}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ollama", default="ollama")
    parser.add_argument("--llama-server", default="llama-server")
    given = parser.parse_args()
    with scratch_home() as folder:
        tiny = asyncio.run(model_file("tiny", Project(folder).settings, lambda _: None))
        env = {name: os.environ[name] for name in ("HOME", "PATH")}

        url = f"http://127.0.0.1:{(port := free_port())}"
        argv = [given.llama_server, "-m", str(tiny), "--port", str(port), "-t", "1", "-c", "4096"]
        with serving(argv, f"{url}/health", env):
            passed = [creates_a_file(folder / "llama-server", env, "compatible/tiny", f"{url}/v1")]

        url = f"http://127.0.0.1:{free_port()}"
        env |= {"OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
        (recipe := folder / "Modelfile").write_text(f"FROM {tiny}\nPARAMETER num_thread 1\n")
        with serving([given.ollama, "serve"], url, env):
            create = [given.ollama, "create", "tiny", "-f", str(recipe)]
            subprocess.run(create, env=env, check=True, capture_output=True)
            passed.append(creates_a_file(folder / "ollama", env, "ollama/tiny", url))
            passed.append(creates_a_file(folder / "ollama-v1", env, "compatible/tiny", f"{url}/v1"))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
