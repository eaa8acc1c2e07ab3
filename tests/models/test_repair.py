import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kenning.models.small import loose_json
from kenning.models.small.repair import repair_call
from kenning.protocol.messages import ToolCall, ToolSpec
from tests.models.helpers import TOOLS

SPECS = {tool.name: tool for tool in TOOLS}
WRITE = {"files": [{"path": "a.py", "content": "x"}]}
EDIT = {"files": [{"path": "a", "old_string": "b", "new_string": "c"}]}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(st.text(), VALUES, max_size=3)
fixed = settings(derandomize=True, deadline=None, database=None)


def repaired(name, arguments, specs=SPECS):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = repair_call(ToolCall("1", name, text), specs)
    return call.name, call.parsed_arguments()


@pytest.mark.parametrize(
    ("name", "arguments", "meant"),
    [
        ("write_files", "{files: [{'path': 'a.py', content: \"x\",},],}", WRITE),
        ("write_files", f"```json\n{json.dumps(WRITE)}}}\n```", WRITE),
        ("write_files", json.dumps(json.dumps(WRITE)), WRITE),
        ("write_files", {"files": WRITE["files"][0]}, WRITE),
        ("write_files", {"files": json.dumps(WRITE["files"])}, WRITE),
        ("write_files", WRITE["files"], WRITE),
        ("write_files", {"arguments": WRITE}, WRITE),
        ("write_files", {"path": "a.py", "content": "x"}, WRITE),
        ("write_files", {"file": "a.py", "text": "x"}, WRITE),
        ("edit_files", {"filePath": "a", "oldString": "b", "new_str": "c"}, EDIT),
        ("edit_files", {"path": "a", "edits": [{"oldText": "b", "newText": "c"}]}, EDIT),
        ("read_files", {"paths": "a", "limit": "20"}, {"paths": ["a"], "limit": 20}),
        ("read_files", {"paths": "[id].tsx"}, {"paths": ["[id].tsx"]}),
        ("read_files", {"file_path": "a", "offset": None}, {"paths": ["a"]}),
        ("command", {"cmd": "ls", "description": "List"}, {"command": "ls"}),
        ("command", {"command": ["bash", "-lc", "ls"]}, {"command": "ls"}),
        ("command", "{'command': 'a', 'background': True}", {"command": "a", "background": True}),
        ("command", '{"command": "a\nb"}', {"command": "a\nb"}),
        ("search_files", r'{"pattern": "\d+\."}', {"pattern": r"\d+\."}),
        ("job", {"id": 1, "action": "read"}, {"id": "1", "action": "read"}),
    ],
)
def test_a_slip_is_mended(name, arguments, meant):
    assert repaired(name, arguments) == (name, meant)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("Bash", "command"),
        ("Read", "read_files"),
        ("write_file", "write_files"),
        ("str_replace", "edit_files"),
        ("functions.list_files", "list_files"),
        ("SearchFiles", "search_files"),
        ("launch", "launch"),
    ],
)
def test_well_known_names(name, meant):
    assert repaired(name, {})[0] == meant


def test_a_name_is_mended_only_to_a_tool_on_offer():
    assert repaired("bash", {"cmd": "ls"}, {"job": SPECS["job"]}) == ("bash", {"cmd": "ls"})


@pytest.mark.parametrize(
    "arguments",
    [
        '{ "command" :  "echo 1" }',
        '{"command": "rm -rf build/tm',
        '{"command": "rm -rf build"',
        '{"command": "echo "a" b"}',
        r'{"command": "grep \b\d a"}',
        '{"command": "a"}{"command": "b"}',
        '{"command": "ls", "cwd": "sub"}',
        '{"cmd": "a", "script": "b"}',
        '{"command": ["cd a", "make"]}',
        "[" * 100_000,
    ],
    ids=lambda text: text[:40],
)
def test_what_is_right_or_unclear_is_left_alone(arguments):
    call = ToolCall("1", "command", arguments)
    assert repair_call(call, SPECS) == call


def test_a_cut_off_call_is_never_touched():
    call = ToolCall("1", "bash", "{'cmd': 'ls'}", cut_off=True)
    assert repair_call(call, SPECS) == call


def test_a_servers_tool_keeps_the_extra_arguments_that_it_may_take():
    schema = {
        "type": "object",
        "properties": {"pattern": {"type": "string"}, "n": {"type": "integer"}},
    }
    specs = {"mcp__a__find": ToolSpec("mcp__a__find", "", schema)}
    extra = {"query": "x", "description": "y"}
    assert repaired("mcp__a__find", extra | {"n": "3"}, specs)[1] == extra | {"n": 3}


@fixed
@given(OBJECTS, st.booleans())
def test_loose_json_reads_json_and_no_part_of_it(value, escaped):
    text = json.dumps(value, ensure_ascii=escaped)
    assert loose_json.loads(text) == value
    for end in range(len(text)):
        with pytest.raises(ValueError):
            loose_json.loads(text[:end])


@fixed
@given(st.sampled_from(list(SPECS)), st.text("{}[]:,'\"\\ a1") | OBJECTS.map(json.dumps))
def test_repair_never_fails_and_is_done_in_one_go(name, arguments):
    once = repair_call(ToolCall("1", name, arguments), SPECS)
    assert repair_call(once, SPECS) == once
