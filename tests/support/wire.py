"""Each dialect from the provider's side: what it refuses, and how it streams."""

import hashlib
import json
import re


class Rejected(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Rejected(message)


def signature(body, position):
    """Like a real one, it covers the model and all that came before the reply."""
    fixed = [body.get(key) for key in ("model", "system", "instructions", "tools")]
    before = [*fixed, body.get("messages", body.get("input"))[:position]]
    text = json.dumps(before, sort_keys=True).replace(
        '"cache_control": {"type": "ephemeral"}, ', ""
    )
    return hashlib.sha256(text.encode()).hexdigest()


def check_tools(names):
    require(len(set(names)) == len(names), "tool names must be unique")
    require(all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in names), "invalid tool name")


def check_messages(body):
    messages, waiting, used = body["messages"], [], set()
    require(
        isinstance(body.get("max_tokens"), int) and body["max_tokens"] > 0, "max_tokens: required"
    )
    require(
        body.get("thinking", {}).get("budget_tokens", 0) < body["max_tokens"],
        "budget_tokens too high",
    )
    require(json.dumps(body).count('"cache_control": {') <= 4, "at most 4 cache marks")
    check_tools([tool["name"] for tool in body.get("tools", [])])
    require(len(messages) % 2 == 1, "the conversation must end with a user message")
    for index, message in enumerate(messages):
        blocks = message["content"]
        require(message["role"] == ("user", "assistant")[index % 2], "roles must alternate")
        require(blocks, "content must not be empty")
        first = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
        require(set(first) == set(waiting), "tool_use without tool_result immediately after")
        require(
            sum(b["type"] == "tool_result" for b in blocks) == len(waiting),
            "unexpected tool_result",
        )
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for call_id in waiting:
            require(
                re.fullmatch(r"[a-zA-Z0-9_-]+", call_id) and call_id not in used,
                "invalid tool_use id",
            )
            used.add(call_id)
        for block in blocks:
            require(block["type"] != "text" or block["text"].strip(), "text must not be blank")
            require(isinstance(block.get("input", {}), dict), "input must be an object")
            if block["type"] == "thinking":
                require(block["signature"] == signature(body, index), "invalid thinking signature")


def check_responses(body):
    items, waiting = body["input"], set()
    require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens is below the minimum")
    check_tools([tool["name"] for tool in body.get("tools", []) if "name" in tool])
    for index, item in enumerate(items):
        kind = item.get("type", "message")
        if kind == "function_call":
            require(0 < len(item["call_id"]) <= 64, "invalid call_id")
            waiting.add(item["call_id"])
        elif kind == "function_call_output":
            require(item["call_id"] in waiting, "No tool call found for function call output")
            waiting.remove(item["call_id"])
        elif kind == "reasoning":
            require(
                item.get("encrypted_content") == signature(body, index),
                "cannot verify the reasoning",
            )
            following = items[index + 1] if index + 1 < len(items) else {"role": "user"}
            require(
                following.get("role") != "user", "reasoning without its required following item"
            )
    require(not waiting, "No tool output found for function call")


def check_chat(body):
    waiting = set()
    require(body.get("tools") != [], "tools must not be empty")
    check_tools([tool["function"]["name"] for tool in body.get("tools", [])])
    for index, message in enumerate(body["messages"]):
        require(
            message["role"] != "system" or index == 0, "system message must be at the beginning"
        )
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, "tool message without its call")
            require(isinstance(message["content"], str), "tool content must be text")
            waiting.remove(message["tool_call_id"])
            continue
        require(not waiting, "tool_calls must be followed by tool messages")
        calls = message.get("tool_calls", [])
        require(message.get("content") or calls, "message must not be empty")
        waiting = {call["id"] for call in calls}
        require(len(waiting) == len(calls) and all(waiting), "call ids must be unique")
        for call in calls:
            require(isinstance(json.loads(call["function"]["arguments"]), dict), "bad arguments")
    require(not waiting and body["messages"][-1]["role"] != "assistant", "nothing to answer")


def pieces(text, size=12):
    return [text[start : start + size] for start in range(0, len(text), size)]


def stream_messages(reply, body, calls, usage):
    counts = {"usage": {"input_tokens": usage[0], "output_tokens": 1}} if usage else {}
    yield {"type": "message_start", "message": {"role": "assistant", "content": [], **counts}}
    blocks = []
    if reply.reasoning:
        deltas = [
            {"type": "thinking_delta", "thinking": piece} for piece in pieces(reply.reasoning)
        ]
        deltas.append({"type": "signature_delta", "signature": signature(body, None)})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if reply.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in pieces(reply.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for call_id, name, arguments in calls:
        deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(arguments, 200)]
        blocks.append(({"type": "tool_use", "id": call_id, "name": name, "input": {}}, deltas))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = "max_tokens" if reply.out_of_tokens else "tool_use" if calls else "end_turn"
    counts = {"usage": {"output_tokens": usage[1]}} if usage else {}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, **counts}
    yield {"type": "message_stop"}


def stream_responses(reply, body, calls, usage):
    yield {"type": "response.created", "response": {"id": "resp_1"}}
    items = []
    if reply.reasoning:
        item = {"type": "reasoning", "id": "rs_1", "encrypted_content": signature(body, None)}
        item["summary"] = [{"type": "summary_text", "text": reply.reasoning}]
        items.append((item, "reasoning_summary_text", pieces(reply.reasoning)))
    if reply.text:
        item = {"type": "message", "id": "msg_1", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.append((item, "output_text", pieces(reply.text)))
    for call_id, name, arguments in calls:
        item = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name}
        items.append(
            ({**item, "arguments": arguments}, "function_call_arguments", pieces(arguments, 200))
        )
    for index, (item, kind, deltas) in enumerate(items):
        empty = {
            key: type(item[key])() for key in ("summary", "content", "arguments") if key in item
        }
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        yield from (
            {"type": f"response.{kind}.delta", "output_index": index, "delta": d} for d in deltas
        )
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    counts = usage and {
        "input_tokens": usage[0],
        "output_tokens": usage[1],
        "total_tokens": sum(usage),
    }
    status = "incomplete" if reply.out_of_tokens else "completed"
    yield {
        "type": f"response.{status}",
        "response": {"id": "resp_1", "status": status, "usage": counts},
    }


def stream_chat(reply, body, calls, usage):
    def chunk(delta, finish=None):
        return {"id": "chat_1", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk({"role": "assistant"})
    yield from (chunk({"reasoning_content": piece}) for piece in pieces(reply.reasoning))
    yield from (chunk({"content": piece}) for piece in pieces(reply.text))
    for index, (call_id, name, arguments) in enumerate(calls):
        opening = {"id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}
        yield chunk({"tool_calls": [{"index": index, **opening}]})
        for piece in pieces(arguments, 200):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, "length" if reply.out_of_tokens else "tool_calls" if calls else "stop")
    if usage:
        yield {"choices": [], "usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]}}
    yield "[DONE]"


DIALECTS = {
    "/v1/messages": ("messages", check_messages, stream_messages),
    "/v1/responses": ("responses", check_responses, stream_responses),
    "/v1/chat/completions": ("chat", check_chat, stream_chat),
}
