import json

from jsonschema import Draft202012Validator

from tests.api.event_schema import PUBLISHED, generated
from tests.support.scripted import Reply, call, say


def test_the_published_schema_is_current():
    assert PUBLISHED.read_text("utf-8") == generated(), "Run: python -m tests.api.event_schema"


def test_real_output_follows_the_schema(ken, model):
    schema = json.loads(PUBLISHED.read_text("utf-8"))
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    model.script(
        Reply("Busy.", status=429, headers={"retry-after": "0"}),
        Reply("First a plan.", [("plan", {"steps": ["[>] write"]})], reasoning="Hm."),
        call("write_files", files=[{"path": "a.txt", "content": "a\n"}]),
        call("command", command="echo 中文"),
        call("delegate", task="look"),
        say("Looked."),
        say("Done."),
    )
    lines = ken.events("go", "--mode", "unrestricted") + ken.events("/help")
    lines += ken.events("the script has run out", status=1)

    for line in lines:
        validator.validate(line)
    assert {line["type"] for line in lines} >= {
        *("turn_started", "retrying", "reasoning_delta", "text_delta", "replied", "plan_updated"),
        *("tool_started", "tool_finished", "command_output", "turn_ended"),
    }
    assert not validator.is_valid({**lines[-1], "outcome": "fine"})
    assert not validator.is_valid({"type": "text_delta"})
