import type { Api, ChatEvent, EventOf } from "../api/client";

export type Question = EventOf<"approval_requested" | "question_asked">;
export type Remark = EventOf<
  "notice" | "recalled" | "learned" | "command_output" | "verified" | "compacted" | "turn_ended"
>;

export interface UserBlock {
  kind: "user";
  text: string;
  attachments: string[];
  /** Its number in the log. A slash command and a steering message have none. */
  turn?: number;
  steers?: boolean;
}

export interface ToolBlock {
  kind: "tool";
  call: EventOf<"tool_started">;
  output: string;
  result?: Api["ToolResult"];
  /** What a delegated agent did. */
  inner: Block[];
}

export type Block =
  | UserBlock
  | ToolBlock
  | { kind: "reply"; text: string; reasoning: string; streams: boolean }
  | { kind: "remark"; event: Remark };

export interface Transcript {
  blocks: Block[];
  busy: boolean;
  plan: Api["PlanStep"][];
  /** Steering that waits for the turn's next step. */
  queued: string[];
  question?: Question;
  delay?: EventOf<"retrying" | "progress">;
  /** The index of the user's block that waits for its `turn_started`. */
  submitted?: number;
}

export const EMPTY: Transcript = { blocks: [], busy: false, plan: [], queued: [] };

/** A block that no event touches stays the same object, so it is not drawn again. */
export function fold(before: Transcript, events: ChatEvent[]): Transcript {
  const next = { ...before, blocks: [...before.blocks] };
  for (const event of events) apply(next, event);
  return next;
}

function apply(transcript: Transcript, event: ChatEvent) {
  const { blocks } = transcript;
  transcript.delay = undefined;
  switch (event.type) {
    case "submitted":
      if (event.steers) return void (transcript.queued = [...transcript.queued, event.text]);
      transcript.busy = true;
      transcript.submitted = blocks.length;
      blocks.push({ kind: "user", text: event.text, attachments: event.attachments });
      return;
    case "turn_started":
      blocks[transcript.submitted ?? blocks.length] = {
        kind: "user",
        text: event.text,
        attachments: event.attachments ?? [],
        turn: event.turn || undefined,
      };
      transcript.submitted = undefined;
      return;
    case "approval_requested":
    case "question_asked":
      transcript.question = event;
      return;
    case "answered":
      if (transcript.question?.id === event.id) transcript.question = undefined;
      return;
    case "plan_updated":
      if (!event.parent_call) transcript.plan = event.steps;
      return;
    case "retrying":
    case "progress":
      if (event.type === "retrying" || !event.finished) transcript.delay = event;
      return;
    case "turn_ended":
      Object.assign(transcript, { busy: false, submitted: undefined, queued: [] });
      settle(blocks);
      if (event.outcome !== "done" || event.steps) blocks.push({ kind: "remark", event });
      return;
    default:
      if (event.type === "steered")
        transcript.queued = transcript.queued.slice(transcript.queued.indexOf(event.text) + 1);
      if (!event.parent_call || !addWithin(blocks, event.parent_call, event)) add(blocks, event);
  }
}

function add(blocks: Block[], event: ChatEvent) {
  const streaming = streamingIndex(blocks);
  const reply = blocks[streaming];
  const soFar =
    reply?.kind === "reply"
      ? reply
      : ({ kind: "reply", text: "", reasoning: "", streams: true } as const);
  switch (event.type) {
    case "steered":
      blocks.push({ kind: "user", text: event.text, attachments: [], steers: true });
      return;
    case "text_delta":
      blocks[streaming] = { ...soFar, text: soFar.text + event.text };
      return;
    case "reasoning_delta":
      blocks[streaming] = { ...soFar, reasoning: soFar.reasoning + event.text };
      return;
    case "reply_discarded":
      blocks.splice(streaming, 1);
      return;
    case "replied": {
      const joined = (type: string) =>
        event.message.parts
          .map((part) => (part.type === type && "text" in part ? part.text : ""))
          .join("");
      const [text, reasoning] = [joined("text"), joined("reasoning")];
      if (text.trim() || reasoning.trim())
        blocks[streaming] = { kind: "reply", text, reasoning, streams: false };
      else blocks.splice(streaming, 1);
      return;
    }
    case "tool_started":
      blocks.push({ kind: "tool", call: event, output: "", inner: [] });
      return;
    case "tool_progress":
      changeTool(blocks, event.call_id, (tool) => ({ output: tool.output + event.text }));
      return;
    case "tool_finished":
      changeTool(blocks, event.result.call_id, () => ({ result: event.result, output: "" }));
      return;
    case "notice":
    case "recalled":
    case "learned":
    case "command_output":
    case "verified":
    case "compacted":
      blocks.push({ kind: "remark", event });
  }
}

/** Where the reply that is being written stands, or would. Only remarks can follow it. */
function streamingIndex(blocks: Block[]) {
  const index = blocks.findLastIndex((block) => block.kind !== "remark");
  const block = blocks[index];
  return block?.kind === "reply" && block.streams ? index : blocks.length;
}

/** A reply that a failure cut short was never saved, and a reload would not show it. */
function settle(blocks: Block[]) {
  blocks.splice(streamingIndex(blocks), 1);
}

function changeTool(blocks: Block[], id: string, change: (tool: ToolBlock) => Partial<ToolBlock>) {
  const index = blocks.findLastIndex((block) => block.kind === "tool" && block.call.call_id === id);
  const tool = blocks[index];
  if (tool?.kind === "tool") blocks[index] = { ...tool, ...change(tool) };
}

function addWithin(blocks: Block[], parent: string, event: ChatEvent): boolean {
  for (let index = blocks.length - 1; index >= 0; index--) {
    const tool = blocks[index];
    if (tool?.kind !== "tool" || tool.result) continue;
    const inner = [...tool.inner];
    if (tool.call.call_id === parent) add(inner, event);
    else if (!addWithin(inner, parent, event)) continue;
    blocks[index] = { ...tool, inner };
    return true;
  }
  return false;
}
