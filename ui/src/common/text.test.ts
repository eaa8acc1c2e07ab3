import fc from "fast-check";
import { expect, test } from "vitest";
import { diffLines } from "./diffLines";
import { plainOutput, unmasked } from "./format";

test("every line of a hunk comes back with its kind, text and number", () => {
  const text = fc.oneof(fc.string(), fc.constantFrom("-- a/x", "++ b/x", "@@ -1 +1 @@", ""));
  const line = fc.tuple(fc.constantFrom(" ", "+", "-"), text);
  const holds = fc.property(fc.array(line), fc.nat(999), (lines, start) => {
    const parsed = diffLines(
      `--- a/x\n+++ b/x\n@@ -1,9 +${start},9 @@ f\n${lines.map((pair) => `${pair.join("")}\n`).join("")}`,
    );
    expect(
      parsed.map(({ kind, text }) => [
        { same: " ", added: "+", removed: "-" }[kind as string],
        text,
      ]),
    ).toEqual(lines);
    const kept = parsed.filter(({ kind }) => kind !== "removed");
    expect(kept.map(({ number }) => number)).toEqual(kept.map((_, index) => start + index));
  });
  fc.assert(holds, { seed: 1 });
});

test("what is no diff stays as a note", () => {
  expect(diffLines("Binary file\n")).toEqual([{ kind: "note", text: "Binary file" }]);
});

test("a command cannot hide or reorder part of itself", () => {
  expect(unmasked("ls\u202e\r\u200b中\n\tx")).toBe("ls\\u{202e}\\u{d}\\u{200b}中\n\tx");
});

test("output loses its colours and its overwritten progress", () => {
  expect(plainOutput("\x1b[31mred\x1b[0m\r\n10%\r90%\r")).toBe("red\n90%");
});
