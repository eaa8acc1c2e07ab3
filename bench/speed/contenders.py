"""How each program is set up, started and asked to read a file or run a command."""

import json
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.ken import REPOSITORY, clean_environment, write
from tests.support.scripted import Reply, ScriptedModel

VERSIONS = {
    "@openai/codex": "0.177.4",
    "@earendil-works/pi-coding-agent": "1.11.0",
    "@anthropic-ai/claude-code": "2.1.358",
}
PACKAGES = tuple(VERSIONS)
GUESTS = ("@openai/codex", "@anthropic-ai/claude-code")
PI_NEEDS_NODE = (22, 19)
FILES = 40

_CODEX_CONFIG = """\
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
plugins = false
remote_plugin = false
apps = false
daemon_updates = false
in_app_updates = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
"""


@dataclass
class Contender:
    argv: list[str]
    env: dict[str, str]
    workspace: Path
    shell_tool: tuple[str, str] = ("command", "command")  # its name, and its argument's
    flags: list[str] = field(default_factory=list)

    def shell(self, line: str) -> Reply:
        return Reply(calls=[(self.shell_tool[0], {self.shell_tool[1]: line})])

    def read(self, path: str) -> Reply:
        own = {"bash": ("read", {"path": path}), "command": ("read_files", {"paths": [path]})}
        tool = own.get(self.shell_tool[0])
        return Reply(calls=[tool]) if tool else self.shell(f"cat {path}")


def install_peers(folder: Path, packages: tuple[str, ...] = PACKAGES) -> dict[str, str]:
    """Returns their versions."""
    node = subprocess.run(["node", "-v"], capture_output=True, text=True, check=True).stdout
    if PACKAGES[1] in packages and tuple(map(int, node.lstrip("v").split(".")[:2])) < PI_NEEDS_NODE:
        raise SystemExit("pi needs Node 22.19 or newer. Put one first on PATH.")
    modules = folder / "node_modules"
    if not all((modules / package).exists() for package in packages):
        pinned = [f"{package}@{VERSIONS[package]}" for package in packages]
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, *pinned], check=True)
    return {
        name: json.loads((modules / name / "package.json").read_text())["version"]
        for name in packages
    }


def _scratch(folder: Path) -> tuple[dict[str, str], Path]:
    """A cleared environment with a new home, and a small git repository."""
    shutil.rmtree(folder, ignore_errors=True)
    home, workspace = folder / "home", folder / "project"
    home.mkdir(parents=True)
    env = {k: v for k, v in clean_environment(home).items() if "proxy" not in k.lower()}
    write(workspace, {f"f{n}.txt": f"line of file {n}\n" * 20 for n in range(FILES)})
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run(["git", *command], cwd=workspace, env=env, check=True)
    return env, workspace


def kenning(folder: Path, url_env: dict[str, str]) -> Contender:
    env, workspace = _scratch(folder)
    return Contender([str(REPOSITORY / "bin/ken")], env | url_env, workspace)


def codex(folder: Path, peers: Path, model: ScriptedModel) -> Contender:
    env, workspace = _scratch(folder)
    write(Path(env["HOME"]), {".codex/config.toml": _CODEX_CONFIG.format(url=model.url)})
    binary = next(peers.glob("node_modules/@openai/codex-*/vendor/*/bin/codex"))  # not its launcher
    argv = [str(binary), "exec", "-s", "workspace-write"]
    return Contender(argv, env | {"OPENAI_API_KEY": "dummy"}, workspace, ("exec_command", "cmd"))


def claude(folder: Path, peers: Path, model: ScriptedModel) -> Contender:
    env, workspace = _scratch(folder)
    env |= {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    argv = [str(peers / "node_modules/.bin/claude"), "-p"]
    return Contender(
        argv, env, workspace, ("Bash", "command"), ["--allowedTools", "Bash,Edit,Write,Read"]
    )


def pi(folder: Path, peers: Path, model: ScriptedModel) -> Contender:
    env, workspace = _scratch(folder)
    provider = {
        "baseUrl": f"{model.url}/v1",
        "api": "openai-completions",
        "apiKey": "dummy",
        "models": [{"id": "mock"}],
    }
    write(Path(env["HOME"]), {".pi/agent/models.json": {"providers": {"mock": provider}}})
    argv = [str(peers / "node_modules/.bin/pi"), "--provider", "mock", "--model", "mock", "-p"]
    env |= {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
    return Contender(argv, env, workspace, ("bash", "command"))
