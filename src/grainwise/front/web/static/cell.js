// From a number to the rows behind it, or to why it changed.
import { linkTo } from "./address.js";
import { pathOf, useReply } from "./api.js";
import { fieldOf, filterOf } from "./conditions.js";
import { Awaited, Dialog, Export, Notice, Problems, Tabs } from "./parts.js";
import { periodOf } from "./periods.js";
import { splitGrain } from "./query.js";
import { ResultTable, flagOf, formatter } from "./table.js";
import { html, useMemo, useState } from "./vendor/ui.js";

const MOST_ROWS = 1000;

/** The query's own, and the calculations over time, which the server defined. */
function definitions(result, query) {
  const overTime = Object.entries(result.define?.metrics ?? {}).filter(([name, { type }]) => type && name in result.derived_from);
  return overTime.length ? { ...query.define, metrics: { ...query.define?.metrics, ...Object.fromEntries(overTime) } } : query.define;
}

/** A cell as members of the model's dimensions. Other, of a top few, is a filter instead. */
export function cellOf(result, at, n, query) {
  const row = result.rows[at];
  const isTotal = (name) => row[flagOf(result.columns, name)];
  const members = [];
  const where = [...(result.where ?? query.where ?? [])];
  const words = [];
  result.columns.forEach((column, place) => {
    if (column.kind !== "dimension" || isTotal(column.name)) return;
    const value = row[place];
    words.push(value === null ? `no ${column.name}` : formatter(result, place)(value, at));
    if (column.name !== result.top?.column) return members.push({ ...column, value });
    const member = result.top.members.find((each) => String(each) === String(value));
    if (member === undefined) where.push(filterOf({ name: result.top.dimension }, "notinlist", result.top.members));
    else members.push({ name: result.top.dimension, value: member });
  });
  const { name } = result.columns[n];
  const measure = result.derived_from?.[name] ?? name;
  // A calculation over time has rows of its own. A share is shown with those of its measure.
  const calculated = result.define?.metrics?.[name]?.type;
  return { name: calculated ? name : measure, measure, members, words, query: { ...query, where, define: definitions(result, query) } };
}

export function CellDialog({ model, cell, fields, address, onClose }) {
  const [view, setView] = useState("rows");
  const View = view === "rows" ? Rows : Cause;
  const title = [view === "rows" ? cell.name : cell.measure, ...cell.words].join(" · ");
  return html`
    <${Dialog} label=${title} wide onClose=${onClose}>
      <div class="row"><h2 class="grow">${title}</h2><button onClick=${onClose}>Close</button></div>
      <div class="bar"><${Tabs} label="About this number" tabs=${{ rows: "Rows behind it", why: "Why it changed" }} current=${view} onChange=${setView} /></div>
      <div class="view" role="tabpanel"><${View} ...${{ model, cell, fields, address, onClose }} /></div>
    <//>
  `;
}

/** What the measure aggregates comes first, since a wide table's last column is out of sight. */
function PartTable({ part }) {
  const result = useMemo(() => {
    const places = part.columns.map((_, n) => n).sort((a, b) => part.of.includes(part.columns[b].name) - part.of.includes(part.columns[a].name));
    const arranged = (row) => places.map((n) => row[n]);
    return { columns: arranged(part.columns), rows: part.rows.map(arranged) };
  }, [part]);
  return html`<${ResultTable} result=${result} label="Rows behind ${part.label}" />`;
}

function Rows({ model, cell }) {
  const body = { measure: cell.name, at: Object.fromEntries(cell.members.map(({ name, value }) => [name, value])), query: cell.query };
  const reply = useReply(`${pathOf(model)}/rows`, { ...body, limit: MOST_ROWS });
  const part = (result, n) => html`
    <div class="row">
      <p class="grow">${result.summary}</p>
      <${Export} path="${pathOf(model)}/rows/csv?part=${n}" body=${body} name="${result.label} rows" />
    </div>
    <${Problems} problems=${result.warnings.filter(({ code }) => code !== "DRAFT_GUESS")} />
    ${result.row_count > 0 && html`<${PartTable} part=${result} />`}
  `;
  return html`<${Awaited} reply=${reply} waiting="Running…">${({ results }) => results.map(part)}<//>`;
}

/** The cell's date gives the period. Filters on that date are left out, or they would cut the earlier period off. */
function question(cell, fields) {
  const fieldFor = ({ name }) => fields.get(splitGrain(name, fields)[0]);
  const dated = cell.members.find((member) => member.value && fieldFor(member)?.family === "date" && periodOf(member.value, member.grain));
  const filtered = cell.query.where.find((filter) => fields.get(filter.field)?.family === "date" && ["between", "equals", "="].includes(filter.op));
  const date = dated ? fieldFor(dated) : fields.get(filtered?.field);
  const isThatDate = (field) => date && field?.family === "date" && field.column === date.column;
  const where = cell.query.where.filter((filter) => !isThatDate(fields.get(fieldOf(filter))));
  for (const member of cell.members.filter((member) => !isThatDate(fieldFor(member)))) {
    const field = fieldFor(member) ?? member;
    const period = field.family === "date" && member.value && member.grain && periodOf(member.value, member.grain)?.split("..");
    where.push(period ? filterOf(field, "between", [period[0], period.at(-1)]) : filterOf(field, "inlist", [member.value]));
  }
  const period = dated ? periodOf(dated.value, dated.grain) : [filtered?.value ?? []].flat().join("..");
  const lastYear = dated && periodOf(dated.value, dated.grain, 1);
  return { period, lastYear, body: { measure: cell.measure, date: date?.name, query: { ...cell.query, where } } };
}

function Cause({ model, cell, fields, address, onClose }) {
  const { period, lastYear, body } = question(cell, fields);
  const [periods, setPeriods] = useState({ period, against: "" });
  const reply = useReply(periods.period && `${pathOf(model)}/why`, { ...body, ...periods });
  const submit = (event) => (event.preventDefault(), setPeriods(Object.fromEntries(new FormData(event.target))));
  return html`
    <form class="row periods" onSubmit=${submit} key=${periods.against}>
      <label>Period <input name="period" defaultValue=${periods.period} placeholder="2025-03" required /></label>
      <label>against <input name="against" defaultValue=${periods.against} placeholder="the one before" /></label>
      <button class="primary">Explain</button>
      ${lastYear && periods.period === period && html`<button type="button" onClick=${() => setPeriods({ period, against: lastYear })}>Against a year before</button>`}
    </form>
    ${periods.period
      ? html`<${Awaited} reply=${reply.loading ? {} : reply} waiting="Searching the dimensions…">${(why) => html`<${Why} ...${{ why, address, onClose }} />`}<//>`
      : html`<p class="muted">Name a year, a quarter (2025-Q1), a month (2025-03), a day, or a range (2025-03-01..2025-03-15).</p>`}
  `;
}

function Why({ why, address, onClose }) {
  const isPercent = why.format?.trim().endsWith("%");
  const places = [why.before, why.after].every(Number.isInteger) ? 0 : 2;
  const spelt = (value, signDisplay = "auto") => {
    const digits = !isPercent && value && Math.abs(value) < 1 ? { maximumSignificantDigits: 3 } : { minimumFractionDigits: places, maximumFractionDigits: 2 };
    return value === null ? "none" : value.toLocaleString(undefined, { ...digits, signDisplay, style: isPercent ? "percent" : "decimal" });
  };
  const changes = { sum: { contribution: "Change" }, ratio: { contribution: "Change", mix: "Mix", rate: "Rate" }, other: {} }[why.kind];
  const confirming = (line, side) => html`<td class="number">
    <a href=${linkTo({ ...address, analysis: "", pivot: "", query: JSON.stringify(line.queries[side]) })} onClick=${() => setTimeout(onClose)} title="Open the query that confirms it">${spelt(line[side])}</a>
  </td>`;
  const table = (label, lines) => {
    const largest = Math.max(...lines.map(({ contribution }) => Math.abs(contribution)));
    const bar = ({ contribution }) => html`<td aria-hidden="true"><span class="effect ${contribution < 0 ? "down" : ""}" style=${{ width: `${(100 * Math.abs(contribution)) / largest}%` }}></span></td>`;
    const name = (line) => (["came", "left"].includes(line.role) ? `${line.label} (${line.role})` : line.label);
    return html`<div class="grid why" role="region" aria-label=${label}>
      <table>
        <thead><tr><th>${label}</th>${[why.against, why.period, ...Object.values(changes)].map((title) => html`<th class="number">${title}</th>`)}${largest > 0 && html`<td></td>`}</tr></thead>
        <tbody>
          ${lines.map(
            (line) => html`<tr class=${line.role === "cause" ? "total" : ""}>
              <td>${name(line)}</td>${confirming(line, "before")}${confirming(line, "after")}
              ${Object.keys(changes).map((key) => html`<td class="number">${spelt(line[key], "exceptZero")}</td>`)}${largest > 0 && bar(line)}
            </tr>`,
          )}
        </tbody>
      </table>
    </div>`;
  };
  return html`
    <p class="summary" role="status">${why.summary}</p>
    ${why.incomplete && html`<${Notice}>${why.notes[0]}<//>`}
    ${why.lines.length > 0 && table(why.verdict === "cause" ? "Causes" : "Largest movers", why.lines)}
    ${why.came_and_left.length > 0 && table("Came and left", why.came_and_left)}
    ${why.notes.slice(why.incomplete ? 1 : 0).map((note) => html`<p class="muted">${note}</p>`)}
    ${why.searched.length > 0 && html`<p class="muted">Searched by ${why.date}: ${why.searched.join(", ")}.</p>`}
    <${Problems} problems=${why.warnings.filter(({ code }) => code !== "DRAFT_GUESS")} />
  `;
}
