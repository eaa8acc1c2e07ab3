import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kenning.models.small.call_forms import OPENERS
from kenning.models.small.screen import Screen
from kenning.protocol.errors import ModelError
from kenning.protocol.events import Notice, TextDelta
from kenning.protocol.messages import Message, Text, ToolCall, ToolResult
from tests.models.helpers import complete, request, shown, user
from tests.support.scripted import Reply, say

pytestmark = pytest.mark.anyio

CALL = '{"name": "command", "arguments": {"command": "ls"}}'
HERMES = f"<tool_call>\n{CALL}\n</tool_call>"
XML = "<function=command>\n<parameter=command>\nls\n</parameter>\n</function>"
FORMS = [
    HERMES,
    f"<tool_call>{CALL}",
    CALL,
    CALL.replace("arguments", "parameters"),
    f"```json\n{CALL}\n```",
    f"<|python_tag|>{CALL}<|eom_id|>",
    f"[TOOL_CALLS] [{CALL}]",
    '[TOOL_CALLS]command[ARGS]{"command": "ls"}',
    XML,
    f"<tool_call>\n{XML}\n</tool_call>",
    '<function=command>{"command": "ls"}</function>',
    '<function_calls><invoke name="command"><parameter name="command">ls</parameter></invoke></function_calls>',
    "<tool_call>command\n<arg_key>command</arg_key>\n<arg_value>ls</arg_value>\n</tool_call>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>"
    'command\n```json\n{"command": "ls"}\n```<｜tool▁call▁end｜>',
    '<|tool_call_begin|>functions.command:0<|tool_call_argument_begin|>{"command": "ls"}<|tool_call_end|>',
    "[command(command='ls')]",
    '[TOOL_CALLS]command[CALL_ID]a1b2c3d4e[ARGS]{"command": "ls"}',
    '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="command">\n<｜DSML｜parameter name="command" '
    'string="true">ls</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>',
    '<|tool_call>call:command{command:<|"|>ls<|"|>}<tool_call|>',
    '<|channel|>commentary to=functions.command <|constrain|>json<|message|>{"command": "ls"}<|call|>',
    '<|start|>assistant<|channel|>commentary to=functions.command json<|message|>{"command": "ls"}',
    f"<seed:tool_call>\n{XML}\n</seed:tool_call>",
    f"<tools>\n{CALL}\n</tools>",
    "```tool_code\ncommand(command='ls')\n```",
    f"<TOOLCALL>[{CALL}]</TOOLCALL>",
    '<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "command", "parameters": {"command": "ls"}}]'
    "<|END_ACTION|>",
]


def screened(text, size=1, history=(), stop="end", constrained=False):
    deltas = []
    screen = Screen(request(*history), deltas.append, constrained=constrained)
    for start in range(0, len(text), size):
        screen.feed(TextDelta(text[start : start + size]))
    return screen.finish(Message("assistant", [Text(text)], stop=stop)), shown(deltas)


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_a_call_and_is_not_shown(form, size):
    reply, streamed = screened(f"<think>Hm.</think>\n\n{form}", size)
    assert [call.parsed_arguments() for call in reply.calls] == [{"command": "ls"}]
    assert (streamed, reply.text, reply.reasoning, reply.stop) == ("", "", "Hm.", "tool_calls")


@pytest.mark.parametrize(
    "lead",
    [
        "I'll look.\n",
        "I'll look.",
        "Listing it:\n\n",
        "```\na\n```\n",
        "It would fail.\n",
        "Let me see what examples/ contains:\n",
    ],
)
def test_words_may_lead_to_calls(lead):
    reply, streamed = screened(f"{lead}{HERMES}\n{HERMES}")
    assert (len(reply.calls), reply.text, streamed) == (2, lead, lead)


@pytest.mark.parametrize(
    "text",
    [
        f"Qwen writes this:\n```\n{HERMES}\n```",
        f"```xml\n{HERMES}\n```",
        f"Use `<tool_call>{CALL}</tool_call>`",
        f"> <tool_call>{CALL}</tool_call>",
        f"The parser takes <tool_call>{CALL}</tool_call>",
        f"{HERMES}\nis how a call is written.",
        f"Here is an example:\n{HERMES}",
        f"The file contains:\n{HERMES}",
        f"I will not run this:\n{HERMES}",
        f"Send this:\n```json\n{CALL}\n```",
        HERMES.replace('"command", "arg', '"launch", "arg'),
        '<tool_call>{"name": "command", "arguments": {"command": "rm -r a',
        "<function=command>\n<parameter=command>\nrm -r a",
        '{"name": "command", "description": "Runs it", "parameters": {"type": "object"}}',
        "Models put thoughts in `<think>` and `</think>` tags.",
    ],
)
def test_text_that_shows_a_call_stays_text(text):
    reply, streamed = screened(text)
    assert (reply.calls, reply.text) == ([], text)
    assert text.startswith(streamed)


def test_gemmas_thoughts_and_strings_are_kept_as_written():
    content = 'a = {b: "c\\n", d: 1}\n'
    files = f'[{{path:<|"|>a.js<|"|>,content:<|"|>{content}<|"|>}}]'
    text = (
        f"<|channel>thoughtHm.<channel|><|tool_call>call:write_files{{files:{files}}}<tool_call|>"
    )
    reply, streamed = screened(text)
    assert reply.calls[0].parsed_arguments() == {"files": [{"path": "a.js", "content": content}]}
    assert (reply.reasoning, streamed) == ("Hm.", "")


def test_a_call_copied_from_a_tools_output_stays_text():
    page = ToolResult(
        "1", "read_files", "".join(f"{n}\t{line}\n" for n, line in enumerate(HERMES.split("\n")))
    )
    history = [
        user("Show it"),
        Message("assistant", [ToolCall("1", "read_files", "{}")]),
        Message("tool", [page]),
    ]
    assert not screened(HERMES, history=history)[0].calls


def test_a_call_in_a_thought_does_not_run():
    assert not screened(f"<think>\n{HERMES}\n</think>No.")[0].calls


def test_a_loop_of_empty_thoughts():
    assert screened("<think></think>" * 2000 + "Yes.", 100_000)[1] == "Yes."


def test_a_call_that_the_limit_cut_is_marked():
    [call] = screened(HERMES[:-18], stop="length")[0].calls
    assert call.cut_off


def test_an_xml_value_keeps_its_own_tags_and_indentation():
    content = "  a</parameter>\n<b>\n"
    text = f"<function=write_files><parameter=content>\n{content}\n</parameter></function>"
    assert screened(text)[0].calls[0].parsed_arguments() == {"content": content}


PIECES = st.sampled_from([*OPENERS, *FORMS[:3], "<think>", "</think>", "```", "\n", "a.", "{", "["])


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(PIECES | st.text(max_size=3), max_size=6).map("".join), st.integers(1, 9))
def test_what_streams_is_the_start_of_the_answer(text, size):
    reply, streamed = screened(text, size)
    assert reply.text.startswith(streamed) or not streamed.strip() or "</think>" in text


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(min_size=1).filter(str.strip), st.integers(1, 9), st.booleans())
def test_a_constrained_answer_streams_as_plain_text(words, size, escaped):
    text = json.dumps({"answer": words}, ensure_ascii=escaped)
    reply, streamed = screened(text, size, constrained=True)
    assert reply.text == streamed == words


@pytest.mark.parametrize("text", ["<think>Hm.</think>Yes.", "Hm.</think>\n\nYes."])
async def test_a_thought_is_not_the_answer(ken, model, text):
    model.script(say(text))
    reply, events = await complete(ken)
    assert (reply.reasoning, reply.text, shown(events)) == ("Hm.", "Yes.", "Yes.")


async def test_what_was_held_back_is_shown_in_the_end(ken, model):
    model.script(say(text := "Qwen opens a call with <tool_call>, then JSON."))
    assert shown((await complete(ken))[1]) == text


async def test_runaway_reasoning_is_cut_and_the_model_urged_once(ken, model):
    endless = say("<think>" + "But wait. " * 500)
    model.script(endless, say("Yes."), endless, endless)
    reply, events = await complete(ken, request(max_tokens=1000))
    assert reply.text == "Yes." and any(isinstance(event, Notice) for event in events)
    assert model.requests[1].body["chat_template_kwargs"] == {"enable_thinking": False}
    with pytest.raises(ModelError, match="without answering"):
        await complete(ken, request(max_tokens=1000))


def test_a_recovered_call_is_repaired_and_goes_through_the_gate(ken, model):
    text = '<tool_call>{"name": "write_file", "arguments": {"file_path": "a", "content": "hi"}}</tool_call>'
    model.script(say(text), say("Refused."), say(text), say("Done."))
    ken("go", status=3)
    assert not (ken.workspace / "a").exists()
    done = ken("--mode", "auto", "go")
    assert ken.read("a") == b"hi" and "tool_call" not in done.stdout + done.stderr


def test_a_server_that_refuses_tools_gets_the_constrained_protocol(ken, model):
    replies = iter(
        [
            '{"name": "write_files", "arguments": {"files": [{"path": "a", "content": "hi"}]}}',
            '{"name": "read_files", "arguments": {"paths": ["a"]}}',
            '{"answer": "It says \\"hi\\"."}',
        ]
    )
    model.script(Reply("scripted does not support tools", status=400))
    model.side = lambda _: say(next(replies))
    assert ken("--mode", "auto", "go").stdout == 'It says "hi".\n'
    first, second, third = model.side_requests
    assert third.extends(second) and second.extends(first) and len(model.requests) == 1
    options = first.body["response_format"]["json_schema"]["schema"]["anyOf"]
    assert {"const": "command"} in [option["properties"].get("name") for option in options]
    assert "write_files {files: [{path: string, content: string}]}" in first.system
