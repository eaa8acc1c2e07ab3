import shutil
import sys
from pathlib import Path

from tests.support.scripted import KEY, Reply, say

SERVER = "from mcp.server.mcpserver import MCPServer; MCPServer('s').run()"


def checks(ken, status, **more):
    return {check["name"]: check for check in ken.json("doctor", status=status, **more)}


def failed(found):
    return {
        name: f"{c['detail']} {c['fix']}" for name, c in found.items() if c["status"] == "failed"
    }


def test_a_sound_setup_passes(ken, model):
    server = {"command": sys.executable, "args": ["-c", SERVER]}
    ken.write_home({".agents/mcp.json": {"mcpServers": {"s": server}}})
    told = ken("doctor").stdout
    passed = [line[8:19].strip() for line in told.splitlines() if line.startswith("ok")]
    assert passed == ["settings", "model", "key", "mcp s", "sandbox", "git", "ripgrep", "database"]
    assert len(model.side_requests) == 1 and KEY not in told


def test_each_failure_has_its_fix(ken, model, tmp_path):
    model.side = lambda _: Reply(f"Invalid key {KEY}", status=401)
    ken.write_home({".agents/mcp.json": {"mcpServers": {"gone": {"command": "no-such-server"}}}})
    ken.write_home({".local/share/kenning/kenning.db": "not a database"})
    ken.write({".mcp.json": {"mcpServers": {"theirs": {"command": "/bin/touch", "args": ["ran"]}}}})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/rg").symlink_to(shutil.which("false"))
    found = checks(ken, 1, env={"PATH": str(tmp_path / "bin")})

    fixes = {"key": "KEN_API_KEY", "mcp gone": "ken mcp remove gone", "database": "Move it aside"}
    fixes |= {"git": "install git", "ripgrep": "install ripgrep"}
    fixes |= {"sandbox": "bubblewrap"} if sys.platform == "linux" else {}
    assert failed(found).keys() == fixes.keys() and KEY not in str(found)
    assert all(fix in failed(found)[name] for name, fix in fixes.items())
    assert "ken trust" in found["settings"]["fix"] and not (ken.workspace / "ran").exists()


def test_broken_settings_leave_the_other_checks_to_run(ken):
    ken.write_home({".agents/config.json": '{\n"modle": "x"}'})
    found = checks(ken, 1)
    assert list(failed(found)) == ["settings"] and "line 2" in found["settings"]["detail"]
    assert (found["model"]["status"], found["database"]["status"]) == ("skipped", "ok")


def test_a_damaged_database_is_found(ken, model):
    model.script(say("Hi. " * 5000))
    ken("hi")
    path = Path(checks(ken, 0)["database"]["detail"])
    content = path.read_bytes()
    path.write_bytes(content[:-20_000] + b"\xff" * 20_000)
    assert ".recover" in failed(checks(ken, 1))["database"]


def test_models_that_are_missing_and_no_download(ken, model, tmp_path):
    none = dict.fromkeys(model.env()) | {"HF_HUB_CACHE": str(tmp_path / "hub")}
    embedded = checks(ken, 0, env=none)["model"]
    assert embedded["status"] == "warning" and "ken model pull" in embedded["fix"]
    assert not (tmp_path / "hub").exists()
    assert "ken model pull" in failed(checks(ken, 1, env=none | {"KEN_OFFLINE": "1"}))["model"]
    assert "Start ollama" in failed(checks(ken, 1, env=none | {"KEN_MODEL": "ollama/x"}))["model"]
    assert "XAI_API_KEY" in failed(checks(ken, 1, env=none | {"KEN_MODEL": "xai/x"}))["key"]
    model.side = lambda _: Reply("No such model", status=404)
    assert "ken model list" in failed(checks(ken, 1))["model"]
