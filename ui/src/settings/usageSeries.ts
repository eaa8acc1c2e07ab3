export const MAX_SERIES = 8;

interface Chart {
  data: Record<string, string | number>[];
  series: { name: string; label: string }[];
}

/** The last `count` days, as the server names them, oldest first. */
export function lastDays(count: number, today = new Date()) {
  return Array.from({ length: count }, (_, index) => {
    const day = Date.UTC(
      today.getFullYear(),
      today.getMonth(),
      today.getDate() - (count - 1 - index),
    );
    return new Date(day).toISOString().slice(0, 10);
  });
}

export function sum<Row>(rows: Row[], amount: (row: Row) => number) {
  return rows.reduce((total, row) => total + amount(row), 0);
}

/** One point a day for each group, largest group first. The smallest are joined as `others`. */
export function byDay<Row extends { day: string }>(
  rows: Row[],
  days: string[],
  groupOf: (row: Row) => string,
  measure: (rows: Row[]) => number | undefined,
  others: string,
): Chart {
  const names = [...new Set(rows.map(groupOf))];
  const groups = names.map((label) => ({
    label,
    rows: rows.filter((row) => groupOf(row) === label),
  }));
  groups.sort((one, other) => (measure(other.rows) ?? 0) - (measure(one.rows) ?? 0));
  if (groups.length > MAX_SERIES)
    groups.push({
      label: others,
      rows: groups.splice(MAX_SERIES - 1).flatMap((group) => group.rows),
    });
  // The chart reads a dot in a key as a path, and model names have dots.
  const point = (day: string) =>
    groups.map((group, index) => [
      `s${index}`,
      measure(group.rows.filter((row) => row.day === day)),
    ]);
  return {
    data: days.map((day) => ({ day: day.slice(5), ...Object.fromEntries(point(day)) })),
    series: groups.map(({ label }, index) => ({ name: `s${index}`, label })),
  };
}
