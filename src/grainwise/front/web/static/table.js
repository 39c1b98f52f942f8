// A result as a table. Only the rows in view are in the page.
import { html, useEffect, useMemo, useRef, useState } from "./vendor/ui.js";

const ROW_HEIGHT = 32;
const WINDOW = 80;

export const isNumber = (column) => column.type === "number" || column.type.startsWith("decimal");
export const isValue = (column) => ["measure", "metric"].includes(column.kind);
/** The place of the column that says which rows total over a dimension, or -1. */
export const flagOf = (columns, name) => columns.findIndex((column) => column.kind === "flag" && column.name === `_g_${name}`);
const isAmount = (column) => isNumber(column) && column.kind !== "dimension";

/** A float without the noise of its last digits: 210.8000030517578 is how a 32-bit float stores 210.8. */
function tidied(value) {
  if (Number.isInteger(value) || String(value).length < 14) return value;
  if (Math.fround(value) === value) return Number(value.toPrecision(7));
  return Number(Math.abs(value) < 1 ? value.toPrecision(6) : value.toFixed(6));
}

/** A long heading takes two lines, so it needs the room of its longer half. */
function headingWidth(name) {
  const halves = [...name.matchAll(/ /g)].map(({ index }) => Math.max(index, name.length - index - 1));
  return name.length > 16 ? Math.min(name.length, ...halves) : name.length;
}

/** How a column's values read. One that the model formats comes formatted from the server. */
export function formatter(result, n) {
  const column = result.columns[n];
  if (result.formatted?.[n]) return (_, row) => result.formatted[n][row];
  const values = result.rows.map((row) => row[n]).filter((value) => value !== null);
  // Nothing says whether a number from SQL is an amount or a year, so it is left as it is.
  if (isAmount(column) && column.kind !== "field" && values.every((value) => Number.isFinite(Number(value)))) {
    // A third digit of what the model has rounded to two would be made up.
    const scale = column.type.match(/^decimal\(\d+, (\d+)\)/)?.[1];
    const places = Math.min(scale ?? (values.every((value) => Number.isInteger(Number(value))) ? 0 : 2), 20);
    const usual = new Intl.NumberFormat(undefined, { minimumFractionDigits: places, maximumFractionDigits: places });
    const small = new Intl.NumberFormat(undefined, { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
    return (value) => (!scale && Number(value) && Math.abs(value) < 1 ? small : usual).format(value);
  }
  if (column.type === "datetime") {
    const days = values.every((value) => /T00:00:00Z?$/.test(value));
    return (value) => (days ? value.slice(0, 10) : String(value).replace("T", " "));
  }
  return (value) => (typeof value === "object" ? JSON.stringify(value) : String(typeof value === "number" && isAmount(column) ? tidied(value) : value));
}

/** `onCell` makes each value a button, and `marked` picks cells out. Both take a row's and a column's place. */
export function ResultTable({ result, order, onSort, sortable, onCell, marked, label = "Result" }) {
  const [first, setFirst] = useState(0);
  const grid = useRef();
  // Left where the last result was, a ranking would seem to start with its fifth row.
  useEffect(() => void (grid.current.scrollTop = 0), [result]);
  const columns = useMemo(() => {
    const described = result.columns.map((column, n) => {
      const format = formatter(result, n);
      const stride = Math.ceil(result.rows.length / 200);
      const sizes = result.rows.map((row, at) => (at % stride || row[n] === null ? 0 : format(row[n], at).length));
      const digits = Math.min(48, Math.max(6, headingWidth(column.name) + 2, ...new Set(sizes))) + 3;
      // On a phone, a long label must not push its number out of sight.
      const width = isAmount(column) ? `${digits} * var(--digit)` : `min(${digits} * var(--digit), 45vw)`;
      return { ...column, n, format, flag: flagOf(result.columns, column.name), width };
    });
    return described.filter((column) => column.kind !== "flag");
  }, [result]);

  const start = Math.max(0, Math.min(first, result.rows.length - WINDOW));
  const rows = result.rows.slice(start, start + WINDOW);
  const gap = (n) => n > 0 && html`<tr aria-hidden="true" class="gap" style=${{ height: `${n * ROW_HEIGHT}px` }}></tr>`;
  const onScroll = (event) => setFirst(Math.max(0, Math.floor(event.target.scrollTop / ROW_HEIGHT / 10) * 10 - 10));
  const cell = (column, row, at) => {
    const value = row[column.n];
    if (row[column.flag]) return html`<td class="all">All</td>`;
    const kind = `${isAmount(column) ? "number" : ""} ${marked?.(at, column.n) ? "differs" : ""}`;
    if (value === null) return html`<td class="null ${kind}">null</td>`;
    const text = column.format(value, at);
    const opens = onCell && isValue(column);
    return html`<td class=${kind} title=${String(value)}>${opens ? html`<button class="cell" onClick=${() => onCell(at, column.n)}>${text}</button>` : text}</td>`;
  };

  return html`
    <div class="grid" tabindex="0" role="region" aria-label=${label} ref=${grid} onScroll=${onScroll}>
      <table aria-rowcount=${result.rows.length + 1} style=${{ width: `calc(${columns.map(({ width }) => width).join(" + ")})` }}>
        <thead>
          <tr>
            ${columns.map((column) => {
              const isSorted = order?.field === column.name || order?.field === `${column.name}:${column.grain}`;
              const direction = isSorted ? { asc: "ascending", desc: "descending" }[order.direction ?? "asc"] : null;
              const title = column.unfiltered ? `Not filtered by ${column.unfiltered.join(", ")}` : column.name;
              const name = column.name + (column.unfiltered ? " *" : "");
              return html`<th scope="col" class=${isAmount(column) ? "number" : ""} aria-sort=${direction} title=${title} style=${{ width: `calc(${column.width})` }}>
                ${onSort && sortable(column) ? html`<button onClick=${() => onSort(column)}>${name}</button>` : name}
              </th>`;
            })}
          </tr>
        </thead>
        <tbody>
          ${gap(start)}
          ${rows.map(
            (row, n) => html`<tr key=${start + n} aria-rowindex=${start + n + 2} class=${columns.some(({ flag }) => row[flag]) ? "total" : ""}>
              ${columns.map((column) => cell(column, row, start + n))}
            </tr>`,
          )}
          ${gap(result.rows.length - start - rows.length)}
        </tbody>
      </table>
    </div>
  `;
}

/** A result of one row of values, as large figures. */
export const Figures = ({ result, onCell }) => html`
  <dl class="figures">
    ${result.columns.map((column, n) => {
      const value = result.rows[0][n];
      return html`<div><dt>${column.name}</dt><dd><button class="cell" onClick=${() => onCell(0, n)}>${value === null ? "null" : formatter(result, n)(value, 0)}</button></dd></div>`;
    })}
  </dl>
`;
