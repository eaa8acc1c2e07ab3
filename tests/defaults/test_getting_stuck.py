"""A conversation goes on after a refusal, a silence or an odd terminal."""

import io
import subprocess

import pytest
from PIL import Image

from kenning.models import silence, transport
from kenning.protocol.events import Progress, Retrying
from tests.models.helpers import complete
from tests.support.ken import KEN
from tests.support.scripted import Reply, call, say
from tests.support.wire import stream_chat


def test_after_an_image_is_refused_in_any_words_the_turn_goes_on(ken, model):
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
    ken.write({"a.png": picture.getvalue()})
    model.script(call("read_files", paths=["a.png"]))
    model.otherwise = lambda r: (
        Reply("Bad media", status=400) if "data:image" in r.text else say("OK.")
    )
    done = ken("look")
    assert done.stdout == "OK.\n" and "left out" in done.stderr


def test_what_the_model_declined_is_left_out_afterwards(ken, model):
    declined = [{"choices": [{"delta": {}, "finish_reason": "content_filter"}]}, "[DONE]"]
    model.otherwise = lambda r: Reply(events=declined) if "forbidden" in r.text else say("OK.")
    assert "goes on without that part" in ken("a forbidden thing", status=1).stderr
    assert ken("--continue", "something else").stdout == "OK.\n"
    assert "Workspace:" in model.requests[-1].text


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (413, "nginx"),
        (400, "Request payload too large"),
        (400, "Input of 9000 exceeds limit of 8000 tokens"),
    ],
)
def test_a_gateways_overflow_compacts(ken, model, status, words):
    ken.write({"a": "line\n" * 2000})
    model.script(
        call("read_files", paths=["a"]), say("Read."), Reply(words, status=status), say("OK.")
    )
    ken("read a")
    assert ken("--continue", "more").stdout == "OK.\n"
    assert model.requests[-1].size < model.requests[-2].size


@pytest.mark.parametrize("dropped", [0, 2])
def test_a_whole_reply_does_not_wait_for_its_connection_to_close(ken, model, dropped):
    events = list(stream_chat(say("Hi."), {}, [], (10, 2)))
    model.script(Reply(events=[*events, "[DONE]"], pause_after=len(events) - dropped))
    assert ken("hi").stdout == "Hi.\n" and not model.requests[0].answered_at


@pytest.mark.anyio
async def test_a_silent_provider_is_reported_and_asked_again(ken, model, monkeypatch):
    monkeypatch.setattr(silence, "FIRST_SECONDS", 0.1)
    monkeypatch.setattr(transport, "VENDOR_SILENCE_SECONDS", 1)
    model.script(say("Lost.", pause_after=0), say("Hi."))
    reply, events = await complete(ken, **model.env("messages"))
    assert reply.text == "Hi." and any(isinstance(event, Retrying) for event in events)
    assert "silent for" in next(e for e in events if isinstance(e, Progress)).figures


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("PYTHONIOENCODING=latin-1 {} hi", 0),
        ("{} hi >&-", 0),
        ("{} hi >/dev/full", 1),
        ("{} --json hi >/dev/full", 1),
    ],
)
def test_an_odd_stdout_gives_no_traceback(ken, model, line, status):
    model.script(say("你好 ✓"))
    done = subprocess.run(
        ["bash", "-c", line.format(KEN)],
        cwd=ken.workspace,
        env=ken.env,
        input=b"",
        capture_output=True,
    )
    assert done.returncode == status and b"Traceback" not in done.stderr, done.stderr


def test_a_refusal_just_after_a_summary_leaves_the_summary(ken, model):
    declined = [{"choices": [{"delta": {}, "finish_reason": "content_filter"}]}, "[DONE]"]
    model.otherwise = lambda r: (
        Reply(events=declined) if "forbidden" in r.text else say("OK. " * 3000)
    )
    model.side = say("The story so far.")
    ken("hello")
    ken("--continue", "/compact")
    ken("--continue", "a forbidden thing", status=1)
    ken("--continue", "something else")
    assert "The story so far." in model.requests[-1].text
