import { create } from "zustand";
import { queryClient, refresh } from "./queries";
import { apiRoot } from "./root";
import { follow, type StreamMessage, type Update } from "./stream";

type Listener = (update: Update, id: number) => void;

/** Names this page as the sender of a message. */
export const pageId = crypto.getRandomValues(new Uint32Array(2)).join("-");
export const useConnection = create<{ state: "starting" | "live" | "lost" }>(() => ({
  state: "starting",
}));

const listeners = new Set<Listener>();
let isStarted = false;

export function listen(listener: Listener) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function startFeed() {
  if (isStarted) return;
  isStarted = true;
  if (typeof SharedWorker === "undefined") return follow(apiRoot, receive);
  const { port } = new SharedWorker(new URL("./stream.worker.ts", import.meta.url), {
    type: "module",
    name: apiRoot,
  });
  port.onmessage = (event) => receive(event.data);
  addEventListener("pagehide", () => port.postMessage("leaving"));
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}

function receive(message: StreamMessage) {
  if ("connected" in message) {
    const wasLost = useConnection.getState().state === "lost";
    useConnection.setState({ state: message.connected ? "live" : "lost" });
    if (!message.connected)
      refresh("workspaces", 1000); // finds out whether the login has lapsed
    else if (wasLost) deliver({ type: "changed", topic: "everything" }, 0);
  } else {
    deliver(message.update, message.id);
  }
}

function deliver(update: Update, id: number) {
  if (update.type === "happened") {
    if (update.event.type === "tool_finished") refresh("files", 400);
  } else if (update.topic === "everything") {
    void queryClient.invalidateQueries();
  } else {
    refresh(update.topic);
    if (update.topic === "settings") refresh("status");
  }
  for (const listener of listeners) listener(update, id);
}
