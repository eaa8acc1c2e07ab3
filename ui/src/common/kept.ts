import { createStore, delMany, entries } from "idb-keyval";
import { create } from "zustand";

const KEEP_FOR = 30 * 86_400_000; // milliseconds

const disk = createStore("kenning", "typed");
const useValues = create<Record<string, unknown>>(() => ({}));

// Or a second tab would write its older copy over what was typed here.
const otherTabs = new BroadcastChannel("kept");
otherTabs.onmessage = ({ data }) => useValues.setState(data);

/** What the user has typed and not yet sent. It outlives its component, the page and the browser. */
export async function loadKept() {
  const all = await entries<string, { at: number; value: unknown }>(disk);
  const old = all.filter(([, { at }]) => at < Date.now() - KEEP_FOR).map(([key]) => key);
  useValues.setState(Object.fromEntries(all.map(([key, { value }]) => [key, value])));
  await delMany(old, disk);
}

export function kept<T>(key: string) {
  return useValues.getState()[key] as T | undefined;
}

export function keep(key: string, value: unknown) {
  if (value === kept(key)) return;
  useValues.setState({ [key]: value });
  otherTabs.postMessage({ [key]: value });
  disk("readwrite", (store) => {
    if (value === undefined) store.delete(key);
    else store.put({ at: Date.now(), value }, key);
    store.transaction.commit(); // at once, or a reload would drop the last keystrokes
  }).catch(console.warn);
}

export function useKept<T>(key: string) {
  const value = useValues((values) => values[key] as T | undefined);
  return [value, (next: T | undefined) => keep(key, next)] as const;
}
