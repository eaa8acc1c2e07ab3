import type { Language } from "@codemirror/language";
import { classHighlighter, highlightCode, tagHighlighter, tags } from "@lezer/highlight";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";

const MAX_HIGHLIGHTED = 100_000;
export const highlighters = [
  classHighlighter,
  tagHighlighter([{ tag: tags.function(tags.variableName), class: "tok-function" }]),
];

/** By a file's path, or by the name after a code fence. Loaded on first use. */
export function useLanguage(hint: string) {
  const name = hint.split("/").pop() ?? "";
  const { data } = useQuery({
    queryKey: ["none", "language", name],
    async queryFn() {
      const [{ LanguageDescription }, { languages }] = await Promise.all([
        import("@codemirror/language"),
        import("@codemirror/language-data"),
      ]);
      const found =
        LanguageDescription.matchFilename(languages, name) ??
        LanguageDescription.matchLanguageName(languages, name, false) ??
        LanguageDescription.matchFilename(languages, `.${name}`);
      return found ? (await found.load()).language : null;
    },
    enabled: name !== "",
    staleTime: "static",
    structuralSharing: false,
  });
  return data ?? undefined;
}

export function highlightedLines(code: string, language?: Language): ReactNode[] {
  if (!language || code.length > MAX_HIGHLIGHTED) return code.split("\n");
  let line: ReactNode[] = [];
  const lines = [line];
  highlightCode(
    code,
    language.parser.parse(code),
    highlighters,
    (text, classes) =>
      line.push(
        classes ? (
          <span key={line.length} className={classes}>
            {text}
          </span>
        ) : (
          text
        ),
      ),
    () => lines.push((line = [])),
  );
  return lines;
}
