import { api, dataOf, type Api } from "../api/client";
import { keep, kept, useKept } from "../common/kept";
import { freeName } from "./uploads";

export interface Draft {
  text: string;
  uploads: Api["Upload"][];
}

export const NO_DRAFT: Draft = { text: "", uploads: [] };

export function useDraft(session: string): Draft {
  const [text = ""] = useKept<string>(`text ${session}`);
  const [uploads = NO_DRAFT.uploads] = useKept<Draft["uploads"]>(`uploads ${session}`);
  return { text, uploads };
}

/** The files are kept apart, so that a keystroke does not write them again. */
export function changeDraft(session: string, change: (draft: Draft) => Partial<Draft>) {
  const old: Draft = {
    text: kept(`text ${session}`) ?? "",
    uploads: kept(`uploads ${session}`) ?? [],
  };
  const { text, uploads } = { ...old, ...change(old) };
  keep(`text ${session}`, text || undefined);
  keep(`uploads ${session}`, uploads.length ? uploads : undefined);
}

/** Puts text back in the composer, above whatever is being typed there. */
export function restoreDraft(session: string, text: string, uploads: Api["Upload"][] = []) {
  changeDraft(session, (draft) => {
    const taken = new Set<string>();
    return {
      text: [text, draft.text].filter(Boolean).join("\n"),
      uploads: [...uploads, ...draft.uploads].map((one) => ({
        ...one,
        name: freeName(one.name, taken),
      })),
    };
  });
}

export function moveDraft(from: string, to: string) {
  changeDraft(from, ({ text, uploads }) => {
    restoreDraft(to, text, uploads);
    return NO_DRAFT;
  });
}

/** The server holds each message until it is in the conversation, and hands back those that never were. */
export async function takeBackUnsent(workspace_id: string, session_id: string) {
  const unsent = await dataOf(
    api.POST("/api/workspaces/{workspace_id}/unsent/{session_id}", {
      params: { path: { workspace_id, session_id } },
    }),
  );
  for (const { text, uploads } of unsent.reverse()) restoreDraft(session_id, text, uploads);
}
