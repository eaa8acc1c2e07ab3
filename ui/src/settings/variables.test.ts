import { expect, test } from "vitest";
import { changedVariables, hidden } from "./variables";

test("only the lines that were changed are sent", () => {
  const text = `${hidden(["KEPT"])}\r\n\n SET = a=b \nX-New: Bearer c`;
  expect(changedVariables(["KEPT", "SET", "GONE"], text)).toEqual({
    SET: "a=b",
    GONE: null,
    "X-New": "Bearer c",
  });
});

test("the dots of a hidden value are never saved", () => {
  expect(() => changedVariables(["OLD"], hidden(["RENAMED"]))).toThrow();
  expect(() => changedVariables(["KEY"], `${hidden(["KEY"])}x`)).toThrow();
});
