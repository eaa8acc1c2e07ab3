import { useWindowEvent } from "@mantine/hooks";
import type { KeyboardEvent as ReactKeyboardEvent } from "react";

const isMac = /Mac|iPhone|iPad/.test(navigator.userAgent);

export function keyLabel(keys: string) {
  const names: Record<string, string> = isMac
    ? { mod: "⌘", alt: keys.includes("mod") ? "⌥" : "⌃⌥", shift: "⇧" }
    : { mod: "Ctrl", alt: "Alt", shift: "Shift" };
  return keys
    .split("+")
    .map((key) => names[key] ?? key)
    .join(isMac ? "" : "+");
}

/** On a Mac, Option types a character, so shortcuts with it take Control too. */
function pressed(event: KeyboardEvent) {
  const isLatin = /^[\w,]$/.test(event.key);
  const key = isLatin ? event.key.toUpperCase() : event.code.replace(/^(Key|Digit)/, "");
  const mod = isMac ? event.metaKey : event.ctrlKey;
  if (event.getModifierState("AltGraph") && !isMac) return "";
  if (isMac && event.altKey && !mod && !event.ctrlKey) return "";
  return [mod && "mod", event.altKey && "alt", event.shiftKey && "shift", key]
    .filter(Boolean)
    .join("+");
}

export function useShortcuts(shortcuts: { keys?: string; run: () => void }[]) {
  useWindowEvent("keydown", (event) => {
    const keys = event.key && !event.repeat && pressed(event);
    const found = keys && shortcuts.find((shortcut) => shortcut.keys === keys);
    if (!found || document.querySelector(".mantine-Modal-content")) return;
    event.preventDefault();
    found.run();
  });
}

/** Arrow keys move among the elements marked `data-row`. */
export function moveFocus(event: ReactKeyboardEvent<HTMLElement>, direction = "vertical") {
  const steps: Record<string, number> =
    direction === "vertical" ? { ArrowUp: -1, ArrowDown: 1 } : { ArrowLeft: -1, ArrowRight: 1 };
  const rows = [...event.currentTarget.querySelectorAll<HTMLElement>("[data-row]")];
  const [step, index] = [steps[event.key], rows.indexOf(event.target as HTMLElement)];
  if (!step || index < 0) return;
  event.preventDefault();
  rows[index + step]?.focus();
}

/** Enter also ends the composition of Chinese text, and then it must not send. */
export function isPlainEnter(event: ReactKeyboardEvent) {
  return (
    event.key === "Enter" &&
    !event.shiftKey &&
    !event.nativeEvent.isComposing &&
    event.keyCode !== 229
  );
}
