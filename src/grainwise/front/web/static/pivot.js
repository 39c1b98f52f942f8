// A result with the members of one dimension across the top. Cells are only moved, never added up.
import { flagOf, isValue } from "./table.js";

const MOST_COLUMNS = 200;

/** The pivoted result, in which `origin(row, column)` finds a cell in the first. A text says why there is none. */
export function pivoted(result, name, formatOf) {
  const { columns, rows } = result;
  const across = columns.findIndex((column) => column.kind === "dimension" && column.name === name);
  if (across < 0) return null;
  const flag = flagOf(columns, name);
  const places = columns.map((_, n) => n).filter((n) => n !== across && n !== flag);
  const values = places.filter((n) => isValue(columns[n]));
  const kept = places.filter((n) => !values.includes(n));
  if (!values.length) return null;

  const headOf = (row) => JSON.stringify([row[flag] ?? 0, row[across]]);
  const heads = [...Map.groupBy(rows.keys(), (at) => headOf(rows[at]))].map(([key, [at]]) => ({ key, at, row: rows[at] }));
  if (heads.length * values.length > MOST_COLUMNS) return `A pivot has at most ${MOST_COLUMNS} columns. Filter ${name}, or choose a longer period.`;
  const byDate = (a, b) => (columns[across].type === "datetime" ? String(a.row[across]).localeCompare(b.row[across]) : 0);
  heads.sort((a, b) => (a.row[flag] ?? 0) - (b.row[flag] ?? 0) || byDate(a, b));
  const format = formatOf(result, across);
  const title = ({ row, at }) => {
    if (row[flag]) return "All";
    return row[across] === null ? "null" : format(row[across], at);
  };
  const cells = heads.flatMap((head) => values.map((n) => ({ head, n })));
  const groups = [...Map.groupBy(rows.keys(), (at) => JSON.stringify(kept.map((n) => rows[at][n]))).values()];
  const origins = groups.map((group) => {
    const byHead = new Map(group.map((at) => [headOf(rows[at]), at]));
    return [...kept.map((n) => [group[0], n]), ...cells.map(({ head, n }) => [byHead.get(head.key), n])];
  });
  const sources = [...kept, ...cells.map(({ n }) => n)];
  const texts = sources.map((n, place) => result.formatted?.[n] && origins.map((origin) => result.formatted[n][origin[place][0]]));
  return {
    columns: [
      ...kept.map((n) => columns[n]),
      ...cells.map(({ head, n }) => ({ ...columns[n], name: values.length > 1 ? `${title(head)} · ${columns[n].name}` : title(head), of: columns[n].name })),
    ],
    rows: origins.map((origin) => origin.map(([at, n]) => (at === undefined ? null : rows[at][n]))),
    formatted: texts,
    origin: (at, place) => origins[at][place],
  };
}
