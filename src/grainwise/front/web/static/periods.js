// Periods, spelt as filters and "why" take them.

const MONTHS = { month: 1, quarter: 3, year: 12, fiscal_quarter: 3, fiscal_year: 12 };

/** The name of the period that starts at, or holds, a date. */
export function periodStart(date, grain) {
  if (grain === "quarter") return `${date.slice(0, 4)}-Q${Math.ceil(date.slice(5, 7) / 3)}`;
  return date.slice(0, { year: 4, month: 7 }[grain] ?? 10);
}

/** 29 February goes to the 28th, as in a comparison, and not on to March. */
function goBackYears(moment, years) {
  const month = moment.getUTCMonth();
  moment.setUTCFullYear(moment.getUTCFullYear() - years);
  if (moment.getUTCMonth() !== month) moment.setUTCDate(0);
}

/** The period of a result's cell, `yearsBack` years before it. Null for what is shorter than a day, or a model's own grain. */
export function periodOf(date, grain, yearsBack = 0) {
  if (grain && !MONTHS[grain] && !["week", "day"].includes(grain)) return null;
  const first = new Date(`${date.slice(0, 10)}T00:00:00Z`);
  if (grain === "week") first.setUTCDate(first.getUTCDate() - 364 * yearsBack);
  else goBackYears(first, yearsBack);
  const day = (moment) => moment.toISOString().slice(0, 10);
  if (grain !== "week" && !grain?.startsWith("fiscal")) return periodStart(day(first), grain);
  const last = new Date(first);
  if (grain === "week") last.setUTCDate(last.getUTCDate() + 6);
  else last.setUTCMonth(last.getUTCMonth() + MONTHS[grain], 0);
  return `${day(first)}..${day(last)}`;
}
