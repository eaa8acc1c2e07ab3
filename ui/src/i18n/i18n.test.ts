import { expect, test } from "vitest";
import zh from "./zh.json";

const sources = import.meta.glob<string>(["../**/*.{ts,tsx}", "!**/*.{test,d}.ts"], {
  query: "?raw",
  import: "default",
  eager: true,
});

test("every phrase has a Chinese translation", () => {
  const phrases = Object.values(sources).flatMap((source) =>
    [...source.matchAll(/\bt\(\s*"([^"]+)"/g)].map((match) => match[1] as string),
  );
  expect(phrases.length).toBeGreaterThan(300);
  expect(phrases.filter((phrase) => !(phrase in zh))).toEqual([]);
});

test("a translation keeps the phrase's placeholders", () => {
  const placeholders = (text: string) => text.match(/{{\w+}}/g)?.sort();
  for (const [phrase, translation] of Object.entries(zh))
    expect(placeholders(translation), phrase).toEqual(placeholders(phrase));
});
