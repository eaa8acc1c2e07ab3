import { setView, useStore } from "./store";

/** Takes the token out of the address bar, and goes where `#workspace/session` points. */
export function readAddress() {
  const token = new URLSearchParams(location.search).get("token");
  const [workspace, session] = location.hash.slice(1).split("/");
  history.replaceState(null, "", `/${location.hash}`);
  if (workspace) useStore.setState({ workspace });
  if (workspace && session) setView(workspace, { session });
  return { token };
}

export function writeAddress(workspace: string, session?: string) {
  history.replaceState(null, "", `/#${workspace}${session ? `/${session}` : ""}`);
}
