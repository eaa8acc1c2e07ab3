import i18next from "i18next";

const UNITS = [
  ["year", 31_536_000],
  ["month", 2_592_000],
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

export function ago(seconds: number) {
  const elapsed = Date.now() / 1000 - seconds;
  const [unit, size] = UNITS.find(([, size]) => elapsed >= size) ?? ["second", Infinity];
  const format = new Intl.RelativeTimeFormat(i18next.language, {
    numeric: "auto",
    style: "narrow",
  });
  return format.format(-Math.floor(elapsed / size), unit);
}

export function dateTime(seconds: number) {
  return new Date(seconds * 1000).toLocaleString(i18next.language, {
    dateStyle: "medium",
    timeStyle: "short",
  });
}

export function compact(number: number) {
  return number.toLocaleString(i18next.language, { notation: "compact", maximumFractionDigits: 1 });
}

export function percent(share: number) {
  return `${Math.round(share * 100)}%`;
}

export function dollars(amount: number) {
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

export function bytes(size: number) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), 3);
  return `${Number((size / 1000 ** power).toFixed(1))} ${["B", "kB", "MB", "GB"][power]}`;
}

/** Spells out the characters that could hide or reorder part of a command. */
export function unmasked(text: string) {
  return text.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
    (found) => `\\u{${found.codePointAt(0)?.toString(16)}}`,
  );
}

/** A command's output without its colour codes, and with each progress bar in its last state. */
export function plainOutput(text: string) {
  const lines = text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "").split(/\r?\n/);
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}

export function splitPath(path: string) {
  const cut = path.replace(/\/$/, "").lastIndexOf("/");
  return { name: path.slice(cut + 1), folder: path.slice(0, Math.max(cut, 0)) };
}
