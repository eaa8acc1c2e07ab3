import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api, dataOf } from "../api/client";
import { useSession } from "./session";

const REACH = 220; // characters before the cursor that can matter

/** `before` is the text up to the cursor. Each completion comes as that text, completed. */
export function useCompletions(before: string) {
  const { session, path } = useSession();
  // The server counts code points, where JavaScript counts UTF-16 units.
  const letters = Array.from(before.slice(-2 * REACH)).slice(-REACH);
  const typed = letters.join("");
  const enabled = /^\/[\w:.-]*( +\S*)?$|@("[^"\n]*|[^\s"@]*)$/.test(typed);
  const { data, isPlaceholderData } = useQuery({
    queryKey: ["none", session, "completions", before.length, typed],
    async queryFn() {
      const found = await dataOf(
        api.GET("/api/sessions/{session_id}/completions", { params: { path, query: { typed } } }),
      );
      const head = before.slice(0, before.length - typed.length);
      const options = found.map((one) => ({
        ...one,
        completed: head + letters.slice(0, one.start).join("") + one.text,
      }));
      // What is whole already comes first, so that Enter on /mode does not pick /model.
      return options.sort(
        (one, other) => Number(other.completed === before) - Number(one.completed === before),
      );
    },
    enabled,
    gcTime: 0,
    placeholderData: keepPreviousData,
  });
  return { options: enabled ? (data ?? []) : [], areCurrent: !isPlaceholderData };
}
