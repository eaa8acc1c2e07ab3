import { expect, test } from "vitest";
import type { ChatEvent } from "../api/client";
import { EMPTY, fold } from "./transcript";

const delta = (text: string, parent_call = ""): ChatEvent => ({
  type: "text_delta",
  text,
  parent_call,
});
const replied = (text: string): ChatEvent => ({
  type: "replied",
  message: { type: "message", role: "assistant", parts: [{ type: "text", text }] },
  context_tokens: 0,
  context_window: 0,
});
const started = (call_id: string, parent_call = ""): ChatEvent => ({
  type: "tool_started",
  call_id,
  name: "delegate",
  summary: "",
  arguments: {},
  parent_call,
});

test("a turn gives the same blocks live as from a snapshot", () => {
  const turn: ChatEvent = {
    type: "turn_started",
    session_id: "s",
    turn: 2,
    text: "hi",
    model: "m",
  };
  const live = fold(EMPTY, [
    { type: "submitted", text: "hi", attachments: [] },
    turn,
    delta("No"),
    { type: "reply_discarded" },
    delta("Hel"),
    delta("lo"),
    replied("Hello"),
  ]);
  expect(live.blocks).toEqual(fold(EMPTY, [turn, replied("Hello")]).blocks);
  expect(live.busy).toBe(true);
});

test("a notice does not split a reply, and untouched blocks keep their identity", () => {
  const before = fold(EMPTY, [replied("First"), delta("a")]);
  const after = fold(before, [{ type: "notice", text: "Note" }, delta("b")]);
  expect(after.blocks).toMatchObject([{ text: "First" }, { text: "ab" }, { kind: "remark" }]);
  expect(after.blocks[0]).toBe(before.blocks[0]);
  expect(before.blocks[1]).toMatchObject({ text: "a" });
});

test("delegates write inside their own calls, and their plans are not the session's", () => {
  const { blocks, plan } = fold(EMPTY, [
    started("one"),
    started("two"),
    started("deep", "one"),
    delta("x", "deep"),
    delta("y", "two"),
    { type: "plan_updated", steps: [{ text: "Theirs" }], parent_call: "one" },
  ]);
  expect(blocks).toMatchObject([
    { inner: [{ inner: [{ text: "x" }] }] },
    { inner: [{ text: "y" }] },
  ]);
  expect(plan).toEqual([]);
});

test("steering waits until the turn takes it", () => {
  const waiting = fold(EMPTY, [{ type: "submitted", text: "also", attachments: [], steers: true }]);
  expect(waiting).toMatchObject({ queued: ["also"], blocks: [] });
  expect(fold(waiting, [{ type: "steered", text: "also" }])).toMatchObject({
    queued: [],
    blocks: [{ text: "also" }],
  });
});
