// An MCP server's environment or headers, as lines of NAME=value.
import { t } from "i18next";

const HIDDEN = "••••••";

export function hidden(names: string[]) {
  return names.map((name) => `${name}=${HIDDEN}`).join("\n");
}

export function readVariables(text: string): Record<string, string> {
  const pairs = text.split("\n").flatMap((line, index) => {
    if (!line.trim()) return [];
    const [, name, value] = /^\s*([\w.-]+)\s*[=:]\s*(.*?)\s*$/.exec(line) ?? [];
    if (!name) throw new Error(t("Line {{number}} is not NAME=value.", { number: index + 1 }));
    return [[name, value]];
  });
  return Object.fromEntries(pairs);
}

/** Null for a name whose line is gone, and nothing for one that is still hidden. */
export function changedVariables(names: string[], text: string) {
  const changes = new Map<string, string | null>(names.map((name) => [name, null]));
  for (const [name, value] of Object.entries(readVariables(text))) {
    if (value === HIDDEN && names.includes(name)) changes.delete(name);
    else if (value.includes("•")) throw new Error(t("Type the whole value of {{name}}.", { name }));
    else changes.set(name, value);
  }
  return Object.fromEntries(changes);
}
