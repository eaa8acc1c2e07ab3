import { expect, test } from "vitest";
import { byDay, lastDays, MAX_SERIES, sum } from "./usageSeries";

test("days run across a month's end", () => {
  expect(lastDays(2, new Date(2024, 2, 1))).toEqual(["2024-02-29", "2024-03-01"]);
});

test("small groups are joined, and nothing is lost", () => {
  const rows = Array.from({ length: 12 }, (_, size) => ({ day: "2024-03-01", size }));
  const { data, series } = byDay(
    rows,
    ["2024-03-01"],
    (row) => `model-${row.size}.5`,
    (some) => sum(some, (row) => row.size),
    "Others",
  );
  expect([series.length, series[0]?.label, series.at(-1)?.label]).toEqual([
    MAX_SERIES,
    "model-11.5",
    "Others",
  ]);
  expect(sum(series, ({ name }) => Number(data[0]?.[name]))).toBe(66);
});
