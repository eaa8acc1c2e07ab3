"""`ken model pull` and `remove`, against a hub on loopback."""

import hashlib
import random
import signal
import threading

import pytest

from kenning.models.local.catalogue import HubModel
from tests.models.helpers import NOT_FOUND, Answer
from tests.support.ken import wait_for

CONTENT = random.Random(1).randbytes(300_000)
FILES = ["README.md", "m-Q8_0.gguf", "m-Q4_K_M.gguf", "mmproj-Q4_K_M.gguf"]


@pytest.fixture
def hub(ken, stub):
    """`change` gets each answer that carries a file's bytes, and may alter it."""

    def start(change=lambda answer: answer, size=None):
        store = stub(lambda seen: change(ranged(seen)))
        described = {
            "x-repo-commit": "c" * 40,
            "x-linked-etag": hashlib.sha256(CONTENT).hexdigest(),
            "x-linked-size": size or len(CONTENT),
            "location": store.url.replace("127.0.0.1", "localhost"),
        }

        def answer(seen):
            if seen.path.startswith("/api/models/me/m/tree"):
                return [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in FILES]
            is_file = seen.path.startswith("/me/m/resolve/")
            return Answer(status=302, headers=described) if is_file else NOT_FOUND

        ken.env |= {
            "HF_ENDPOINT": stub(answer).url,
            "HF_HUB_CACHE": str(ken.home / "hub"),
            "HF_TOKEN": "made-up",
        }
        return store

    return start


def ranged(seen):
    return Answer(CONTENT[int(seen.headers["range"][6:-1]) :], 206)


def stored(ken):
    return [file.read_bytes() for file in (ken.home / "hub").rglob("*.gguf")]


def test_pull_list_and_remove(ken, hub):
    store = hub()
    assert "100%" in ken("model", "pull", "me/m").stderr
    ken("model", "pull", "me/m:q4_k_m", env={"KEN_OFFLINE": "1"})
    assert stored(ken) == [CONTENT] and len(store.seen) == 1
    assert "authorization" not in store.seen[0].headers
    assert "local/me/m/m-Q4_K_M.gguf" in ken("model", "list").stdout
    ken("model", "remove", "me/m")
    assert not list((ken.home / "hub").glob("*/blobs/*")) and not stored(ken)


def test_a_download_resumes_after_a_cut_and_after_an_interrupt(ken, hub):
    release = threading.Event()

    def change(answer):
        if len(store.seen) == 2:
            release.wait(60)
        return Answer(answer.content, 206, cut_after=100_000 if len(store.seen) == 1 else None)

    store = hub(change)
    process = ken.start("model", "pull", "me/m")
    wait_for(lambda: len(store.seen) == 2)
    process.send_signal(signal.SIGINT)
    process.communicate()
    release.set()
    assert process.returncode == 130
    ken("model", "pull", "me/m")
    assert [seen.headers["range"] for seen in store.seen] == ["bytes=0-", *["bytes=100000-"] * 2]
    assert stored(ken) == [CONTENT]


def test_damaged_bytes_are_not_kept(ken, hub):
    hub(lambda answer: Answer(answer.content[::-1]))
    assert "damaged" in ken("model", "pull", "me/m", status=1).stderr
    assert not list((ken.home / "hub").glob("*/blobs/*"))


def test_the_disk_is_checked_first(ken, hub):
    store = hub(size=10**16)
    assert "is free" in ken("model", "pull", "me/m", status=1).stderr and not store.seen


def test_a_missing_quantisation_names_the_others(ken, hub):
    hub()
    assert "m-Q8_0.gguf" in ken("model", "pull", "me/m:Q2_K", status=1).stderr


@pytest.mark.parametrize(("offline", "cause"), [(None, "answered 404"), ("1", "KEN_OFFLINE")])
def test_with_no_setting_and_no_download_the_error_names_the_choices(ken, hub, offline, cause):
    hub()
    unset = dict.fromkeys(("KEN_MODEL", "KEN_API_KEY", "KEN_BASE_URL"))
    error = ken("hi", env=unset | {"KEN_OFFLINE": offline}, status=1).stderr
    assert cause in error and "--model local/tiny" in error and "ANTHROPIC_API_KEY" in error


def test_all_parts_of_a_split_model_are_picked():
    parts = [f"Q4_K_M/m-Q4_K_M-0000{n}-of-00002.gguf" for n in (1, 2)]
    assert HubModel("", "me/m").pick([*reversed(parts), "m-Q8_0.gguf"]) == parts


@pytest.fixture
def catalogue_hub(ken, stub):
    """Refuses every repository but one, whose file is said to have `size` bytes."""

    def start(served, size):
        store = stub(ranged)
        described = {
            "x-repo-commit": "c" * 40,
            "x-linked-etag": hashlib.sha256(CONTENT).hexdigest(),
            "x-linked-size": size,
            "location": store.url.replace("127.0.0.1", "localhost"),
        }
        found = Answer(status=302, headers=described)
        hub = stub(lambda seen: found if served in seen.path else Answer(status=403))
        ken.env |= {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": str(ken.home / "hub")}
        return store

    return start


def test_a_refused_default_gives_way_to_smol3_and_a_named_model_does_not(ken, catalogue_hub):
    catalogue_hub("SmolLM3-3B-GGUF", len(CONTENT))
    assert "answered 403" in ken("model", "pull", "qwen3.5-4b", status=1).stderr
    assert not stored(ken)
    done = ken("model", "pull")
    assert "Going on with local/smol3" in done.stderr and "local/smol3 is at" in done.stdout
    assert "In use: local/smol3" in ken("model", "list", env={"KEN_MODEL": "local"}).stdout
