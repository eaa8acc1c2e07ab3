import pytest

from kenning.models.schemas import plain_schema, with_open_objects_as_text
from kenning.models.small.repair import repair_call
from kenning.protocol.messages import ToolCall, ToolSpec

TEXT, NUMBER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
PAIR = {"type": "object", "properties": {"a": TEXT, "b": TEXT}}


def around(schema):
    return {"type": "object", "properties": {"x": schema}}


@pytest.mark.parametrize(
    ("given", "plain"),
    [
        ({**PAIR, "type": ["object", "string"]}, {"anyOf": [PAIR, TEXT]}),
        ({**PAIR, "anyOf": [{"required": ["a"]}, {"required": ["b"]}]}, PAIR),
        (
            {"allOf": [{**PAIR, "required": ["a"]}, {"required": ["b"]}]},
            {**PAIR, "required": ["b", "a"]},
        ),
        ({"anyOf": [NUMBER, NULL], "description": "Size"}, {**NUMBER, "description": "Size"}),
        ({"enum": [1, 2]}, {**NUMBER, "description": "One of: [1,2]"}),
        ({"type": ["string", "null"], "enum": ["a", None]}, {**TEXT, "enum": ["a"]}),
        ({"enum": ["", "a"]}, {**TEXT, "description": 'One of: ["","a"]'}),
        ({"items": NUMBER}, {"type": "array", "items": NUMBER}),
        ({**TEXT, "minItems": 1, "format": "uri"}, TEXT),
    ],
)
def test_a_plain_schema_keeps_the_meaning_and_only_the_keys_of_its_type(given, plain):
    assert plain_schema(around(given)) == around(plain)


@pytest.mark.parametrize(
    "free",
    [{"type": "object"}, {"type": ["object", "null"]}, {"anyOf": [{"type": "object"}, NULL]}],
)
def test_a_free_form_object_goes_as_text_and_comes_back_as_an_object(free):
    sent = with_open_objects_as_text(plain_schema(around(free)))
    assert sent["properties"]["x"]["type"] == "string"
    tools = {"mcp__s__t": ToolSpec("mcp__s__t", "", around(free))}
    mended = repair_call(ToolCall("1", "mcp__s__t", '{"x": "{\\"a\\": 1}"}'), tools)
    assert mended.parsed_arguments() == {"x": {"a": 1}}
