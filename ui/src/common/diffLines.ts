export interface DiffLine {
  kind: "same" | "added" | "removed" | "gap" | "note";
  text: string;
  /** In the new file, or in the old for a removed line. */
  number?: number;
}

/** The lines of one file's unified diff. What is no part of a hunk stays as a note. */
export function diffLines(diff: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let at: { before: number; after: number } | undefined;
  for (const line of diff.replace(/\n$/, "").split(/\r?\n/)) {
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/.exec(line);
    const text = line.slice(1).replace(/\r$/, "");
    if (hunk) {
      if (at) lines.push({ kind: "gap", text: "" });
      at = { before: Number(hunk[1]), after: Number(hunk[2]) };
    } else if (at && line.startsWith("+")) {
      lines.push({ kind: "added", text, number: at.after++ });
    } else if (at && line.startsWith("-")) {
      lines.push({ kind: "removed", text, number: at.before++ });
    } else if (at && line.startsWith(" ")) {
      lines.push({ kind: "same", text, number: at.after++ });
      at.before++;
    } else if (line && !/^(---|\+\+\+) /.test(line)) {
      lines.push({ kind: "note", text: line });
    }
  }
  return lines;
}

export function firstChangedLine(diff: string) {
  return diffLines(diff).find(({ kind }) => kind === "added" || kind === "removed")?.number;
}
