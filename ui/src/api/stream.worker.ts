// A browser allows six connections to a server, so all pages share this one stream.
import { follow, type StreamMessage } from "./stream";

const pages = new Set<MessagePort>();
let state: StreamMessage | undefined;

// A worker cannot read localStorage, so it is named for the API's root.
follow(self.name, (message) => {
  if ("connected" in message) state = message;
  for (const page of pages) page.postMessage(message);
});

addEventListener("connect", (event) => {
  for (const page of (event as MessageEvent).ports) {
    pages.add(page);
    page.onmessage = () => pages.delete(page);
    if (state) page.postMessage(state);
  }
});
