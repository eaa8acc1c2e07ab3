import type { Api } from "./client";

export type Update = Api["Happened"] | Api["Changed"];
export type StreamMessage = { id: number; update: Update } | { connected: boolean };

/** Follows the server's events for good, resuming from the last id. */
export function follow(root: string, deliver: (message: StreamMessage) => void, after = "") {
  const source = new EventSource(`${root}events${after && `?after=${after}`}`);
  source.onopen = () => deliver({ connected: true });
  source.addEventListener("start", (event) => (after = event.lastEventId));
  source.onmessage = (event) => {
    after = event.lastEventId;
    deliver({ id: Number(after), update: JSON.parse(event.data) });
  };
  source.onerror = () => {
    deliver({ connected: false });
    // The browser retries a lost connection itself, but not a refused one.
    if (source.readyState === EventSource.CLOSED)
      setTimeout(() => follow(root, deliver, after), 1000);
  };
}
