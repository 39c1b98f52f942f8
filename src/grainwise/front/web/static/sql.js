// SQL over the model, or over the tables through the guard. A trap is shown beside its repair, and neither runs unasked.
import { linkTo } from "./address.js";
import { pathOf, useReply } from "./api.js";
import { Code } from "./code.js";
import { Awaited, Empty, Notice, Problems, Tabs, count } from "./parts.js";
import { ResultTable, isNumber } from "./table.js";
import { html, useMemo, useState } from "./vendor/ui.js";

const VERDICTS = { safe: ["good", "No trap found"], unknown: ["warning", "Could not be fully checked"], trap: ["error", "Trap"], refuse: ["error", "Refused"] };
const MOST_TABLES = 200;

const quoted = (name) => (/^[A-Za-z_]\w*$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`);

/** The model and its views as tables, with a query to begin with. */
function overModel({ fields, views, examples }) {
  const tables = { model: fields.filter(({ hidden }) => !hidden).map(({ name }) => name) };
  for (const view of views) tables[view.name] = view.fields;
  const plain = examples.filter(({ query }) => Object.keys(query).every((key) => ["select", "orderBy", "limit"].includes(key)) && query.select?.measures);
  const names = ({ select }) => [...(select.dimensions ?? []), ...select.measures];
  const usable = plain.filter(({ query }) => names(query).every((name) => tables.model.includes(name)));
  const spelt = (query) => {
    const order = query.orderBy?.map(({ field, direction }) => quoted(field) + (direction === "desc" ? " DESC" : "")).join(", ");
    const lines = [`SELECT ${names(query).map(quoted).join(", ")}`, "FROM model", order && `ORDER BY ${order}`, query.limit && `LIMIT ${query.limit}`];
    return lines.filter(Boolean).join("\n");
  };
  return { tables, examples: Object.fromEntries(usable.map(({ title, query }) => [title, spelt(query)])) };
}

export function SqlScreen(props) {
  const { server, model, fields, address, go } = props;
  const kinds = { ...(server.runs_sql && { tables: "Over the tables" }), ...(model && { model: "Over the model" }) };
  const over = Object.hasOwn(kinds, address.over) ? address.over : Object.keys(kinds)[0];
  const tables = useReply(over === "tables" && "sql/tables");
  const modelled = useMemo(() => fields.data && overModel(fields.data), [fields.data]);
  const names = over === "tables" ? tables : { ...fields, data: modelled };
  const tabs = html`<${Tabs} label="What the SQL reads" tabs=${kinds} current=${over} onChange=${(key) => go({ over: key })} />`;
  return html`<${Pad} ...${props} ...${{ over, names, tabs }} />`;
}

function Pad({ model, address, kept, over, names, tabs }) {
  const draft = `sql:${over}`;
  const text = kept.drafts.get(draft) ?? "";
  const original = kept.drafts.get("sql:original");
  const [last, setLast] = useState({});
  const [inserted, setInserted] = useState(null);
  // A verdict and its rows belong to the text that was run, and go when that is edited.
  const isCurrent = last.over === over && last.text === text;
  const asked = isCurrent && !last.cancelled ? text : null;
  const path = model?.session ? `sessions/${encodeURIComponent(model.session)}/sql` : "sql";
  const answer = useReply(asked && (over === "model" ? `${pathOf(model)}/explore/obsql` : path), over === "model" ? { text } : { sql: text });
  const change = (next) => kept.keep("drafts", draft, next || null);
  const run = (sql) => sql.trim() && (change(sql), setLast({ over, text: sql }), answer.retry());
  const edited = (next) => next !== text && (change(next), setLast({}));
  const repair = (sql) => (kept.keep("drafts", "sql:original", text), run(sql));
  const restore = () => (change(original), kept.keep("drafts", "sql:original", null));
  const found = answer.loading ? null : (answer.error?.problems ?? answer.data?.problems);
  const problems = useMemo(() => found?.filter(({ span }) => span) ?? [], [found]);
  const [tone, verdict] = (!answer.loading && VERDICTS[answer.data?.verdict]) || [];

  const outcome = (data) =>
    data.verdict === "trap" ? html`<${Trap} key=${asked} ...${{ data, path, address }} sql=${asked} onUse=${repair} />` : html`<${Rows} data=${data} />`;

  function content() {
    if (asked) return html`<${Awaited} reply=${answer.loading ? {} : answer} waiting="Running…" lines>${outcome}<//>`;
    if (isCurrent) return html`<${Notice}>The query was cancelled.<//>`;
    const examples = text.trim() ? [] : Object.entries(names.data?.examples ?? {});
    return html`<${Empty} title=${over === "model" ? "Ask the model in SQL" : "Check a query before you trust it"}>
      <p>
        ${over === "model"
          ? "Select dimensions and measures by name. The joins are chosen so that no row counts twice."
          : "A join can repeat rows and inflate a total. Such a query is stopped here, and shown beside its repair."}
      </p>
      <ul class="examples">${examples.map(([title, sql]) => html`<li><button onClick=${() => run(sql)}>${title}</button></li>`)}</ul>
    <//>`;
  }

  return html`
    <div class="explore">
      <section class="work">
        <div class="bar">${tabs}</div>
        <div class="card sql-editor">
          <${Code} key=${over} language="sql" label="SQL" hint="SELECT …" schema=${names.data?.tables} insert=${inserted}
            text=${text} onChange=${edited} onSubmit=${run} problems=${problems} />
        </div>
        <div class="row">
          <button class="primary" onClick=${() => run(text)} disabled=${!text.trim()}>Run</button>
          ${answer.loading && html`<button onClick=${() => setLast({ ...last, cancelled: true })}>Cancel</button>`}
          ${over === "tables" && original && original !== text && html`<button onClick=${restore}>Back to the text before the repair</button>`}
          ${verdict && html`<span class="badge ${tone}" role="status">${verdict}</span>`}
          <span class="muted">Read-only. Ctrl+Enter runs it, and Tab completes a name.</span>
        </div>
        <div class="view" aria-busy=${answer.loading}>${content()}</div>
      </section>
      <aside class="open tables" aria-label="Tables">
        <${Awaited} reply=${names}>${({ tables }) => html`<${TableList} key=${over} tables=${tables} onPick=${(name) => setInserted({ text: name })} />`}<//>
      </aside>
    </div>
  `;
}

function TableList({ tables, onPick }) {
  const [search, setSearch] = useState("");
  const [toggled, setToggled] = useState(new Map());
  const matches = (name) => name.toLowerCase().includes(search.trim().toLowerCase());
  const entries = Object.entries(tables).map(([name, columns]) => [name, matches(name) ? columns : columns.filter(matches)]);
  const found = entries.filter(([, columns]) => columns.length);
  return html`
    <div class="fields">
      <input type="search" aria-label="Search tables and columns" placeholder="Search tables and columns" onInput=${({ target }) => setSearch(target.value)} />
      <div class="scroll">
        ${found.slice(0, MOST_TABLES).map(([name, columns]) => {
          const open = toggled.get(name) ?? (found.length === 1 || (Boolean(search) && !matches(name)));
          const pick = (column) => html`<li><button class="pick" onClick=${() => onPick(quoted(column))}>${column}</button></li>`;
          return html`<section key=${name}>
            <button class="group" aria-expanded=${open} onClick=${() => setToggled(new Map(toggled).set(name, !open))}><span title=${name}>${name}</span> <small>${columns.length}</small></button>
            ${open && html`<ul>${columns.slice(0, MOST_TABLES).map(pick)}</ul>`}
            ${open && columns.length > MOST_TABLES && html`<p class="muted pad">Search to find the other columns.</p>`}
          </section>`;
        })}
        ${found.length > MOST_TABLES && html`<p class="muted pad">Search to find the other tables.</p>`}
        ${!found.length && html`<p class="muted pad">Nothing matches.</p>`}
      </div>
    </div>
  `;
}

const Rows = ({ data: { problems, result } }) => html`
  <${Problems} problems=${problems ?? result.warnings.filter(({ code }) => code !== "RESULT_TRUNCATED")} lines />
  ${result &&
  html`
    ${result.truncated && html`<${Notice}>Only the first ${count(result.row_count, "row")} are shown; there are more.<//>`}
    <p class="muted" role="status">${count(result.row_count, "row")} · ${Math.round(result.execution_time_ms)} ms</p>
    <${ResultTable} result=${result} />
  `}
`;

/** Floats that were added up in another order differ in their last digits. */
const settled = (value) => (typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(13)) : value);

/** Two results as one: a row for each label, with each value that differs shown as written and as repaired. */
function sideBySide(written, repaired) {
  const places = written.columns.map((_, n) => n);
  const sorted = (result, n) => JSON.stringify(result.rows.map((row) => String(settled(row[n]))).sort());
  const differing = places.filter((n) => sorted(written, n) !== sorted(repaired, n));
  const amounts = differing.filter((n) => isNumber(written.columns[n]));
  const labels = places.filter((n) => !amounts.includes(n));
  const keyOf = (row) => JSON.stringify(labels.map((n) => row[n]));
  const others = Map.groupBy(repaired.rows, keyOf);
  const pairs = written.rows.map((row) => [row, others.get(keyOf(row))?.shift()]);
  pairs.push(...[...others.values()].flat().map((row) => [undefined, row]));
  const rows = pairs.map(([a, b]) => [...labels.map((n) => (a ?? b)[n]), ...amounts.flatMap((n) => [a?.[n] ?? null, b?.[n] ?? null])]);
  const named = (n, side) => ({ ...written.columns[n], name: `${written.columns[n].name}, ${side}` });
  const columns = [...labels.map((n) => written.columns[n]), ...amounts.flatMap((n) => [named(n, "as written"), named(n, "repaired")])];
  const marked = (at, n) => {
    const [a, b] = pairs[at];
    const place = amounts[Math.floor((n - labels.length) / 2)];
    return !a || !b || (n >= labels.length && Number(settled(a[place])) !== Number(settled(b[place])));
  };
  return { columns, rows, marked };
}

function Comparison({ written, repaired }) {
  const both = useMemo(() => sideBySide(written, repaired), [written, repaired]);
  const differing = both.rows.filter((row, at) => row.some((_, n) => both.marked(at, n))).length;
  return html`
    ${(written.truncated || repaired.truncated) && html`<${Notice}>The results are cut, so a row may be missing from one side only for that reason.<//>`}
    <p role="status">Rows that differ: ${differing.toLocaleString()} of ${both.rows.length.toLocaleString()}.</p>
    <${ResultTable} result=${both} marked=${both.marked} label="Both results" />
  `;
}

function Trap({ data, sql, path, address, onUse }) {
  const [compared, setCompared] = useState(false);
  const repair = data.repaired_sql;
  const written = useReply(compared && path, { sql, allow_fan_out: true });
  const repaired = useReply(compared && repair && path, { sql: repair });
  const marks = useMemo(() => data.problems.filter(({ span }) => span), [data]);

  function both(ours) {
    if (!repair || !ours.result) return html`<${Rows} data=${{ ...ours, problems: ours.result ? [] : ours.problems }} />`;
    return html`<${Awaited} reply=${repaired} waiting="Running…">
      ${(theirs) => (theirs.result ? html`<${Comparison} written=${ours.result} repaired=${theirs.result} />` : html`<${Rows} data=${theirs} />`)}
    <//>`;
  }

  return html`
    <div class="row">
      <button onClick=${() => setCompared(true)} disabled=${Boolean(compared)}>${repair ? "Run both to compare" : "Run it anyway"}</button>
      ${(written.loading || repaired.loading) && html`<button onClick=${() => setCompared(null)}>Cancel</button>`}
      ${repair && html`<button class="primary" onClick=${() => onUse(repair)}>Use the repair</button>`}
      ${data.semantic_query && html`<a href=${linkTo({ ...address, screen: "explore", analysis: "", query: JSON.stringify(data.semantic_query) })}>Ask it in Explore instead</a>`}
    </div>
    ${compared === null && html`<${Notice}>The comparison was cancelled.<//>`}
    ${compared && html`<${Awaited} reply=${written} waiting="Running…">${both}<//>`}
    <div class="sides">
      <section class="card" aria-label="As written">
        <h2>As written</h2>
        <${Problems} problems=${data.problems} />
        <${Code} language="sql" label="SQL as written" text=${sql} problems=${marks} />
      </section>
      <section class="card" aria-label="Repaired">
        <h2>Repaired</h2>
        ${repair
          ? html`<${Notice} kind="good">${data.assumption}<//> <${Code} language="sql" label="Repaired SQL" text=${repair} />`
          : html`<p class="muted">There is no automatic repair for this query. Aggregate each table before joining them.</p>`}
      </section>
    </div>
  `;
}
