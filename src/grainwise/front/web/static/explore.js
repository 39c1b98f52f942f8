// Pick fields, get an answer.
import { linkTo } from "./address.js";
import { pathOf, useReply } from "./api.js";
import { CellDialog, cellOf } from "./cell.js";
import { Code } from "./code.js";
import { choiceOf, fieldOf } from "./conditions.js";
import { FieldList, Mark } from "./fields.js";
import { FilterDialog } from "./filters.js";
import { Awaited, Copy, Empty, Export, Notice, Problems, Select, Tabs, count } from "./parts.js";
import { pivoted } from "./pivot.js";
import { Plot } from "./plot.js";
import * as edit from "./query.js";
import { QueryBar } from "./querybar.js";
import { SaveQuestion, SavedQuestions } from "./questions.js";
import { Figures, ResultTable, formatter, isValue } from "./table.js";
import { html, useMemo, useState } from "./vendor/ui.js";

export function Explore(props) {
  const { model, address, go, kept } = props;
  const { fields: list, examples, views, parameters, unread } = props.fields.data;
  const fields = useMemo(() => new Map(list.map((field) => [field.name, field])), [list]);
  const parsed = useMemo(() => edit.parse(address.query), [address.query]);
  const query = parsed ?? edit.parse("");
  const setQuery = (next) => go({ query: edit.spell(next) });
  const analysis = edit.parseAnalysis(address.analysis, query, fields);
  const scope = views.find(({ name }) => name === address.scope);
  const listed = useMemo(() => list.filter((field) => (scope ? scope.fields.includes(field.name) : !field.hidden)), [list, scope]);
  const labels = new Map(edit.selected(query).map((label) => [edit.splitGrain(label, fields)[0], label]));
  const asked = labels.size > 0 || Boolean(query.select.fields);
  const fit = useReply(labels.size > 0 && `${pathOf(model)}/composables`, { ...query, orderBy: undefined, limit: undefined }, 200);
  const [filtering, setFiltering] = useState(null);
  const [listOpen, setListOpen] = useState(false);

  const toggle = (field) => setQuery(labels.has(field.name) ? edit.replace(query, labels.get(field.name)) : edit.add(query, field));
  const startFilter = (field) => {
    const clause = field.kind === "dimension" ? "where" : "having";
    const filters = query[clause] ?? [];
    // A second list of values for one field would leave no rows, so the first is edited.
    const at = filters.findIndex((filter) => fieldOf(filter) === field.name && choiceOf(filter, field));
    setFiltering({ field, clause, at: at < 0 ? filters.length : at });
  };
  const applyFilter = (filter) => {
    setQuery({ ...query, [filtering.clause]: (query[filtering.clause] ?? []).toSpliced(filtering.at, 1, filter) });
    setFiltering(null);
  };

  return html`
    <div class="explore">
      <button class="fields-toggle" aria-expanded=${listOpen} onClick=${() => setListOpen(!listOpen)}>${listOpen ? "Hide fields" : "Pick fields"}</button>
      <aside aria-label="Fields" class=${listOpen ? "open" : ""}>
        ${views.length > 0 && html`<${Select} label="View" value=${scope?.name ?? ""} options=${[["", "All fields"], ...views.map(({ name }) => name)]} onChange=${(name) => go({ scope: name })} />`}
        <${FieldList} fields=${listed} picked=${labels} fit=${fit.data} onToggle=${toggle} onFilter=${startFilter} />
      </aside>
      <section class="work" aria-label="Answer">
        ${!parsed && html`<${Notice} kind="error">The query in this link cannot be read.<//>`}
        ${!asked && html`<${Problems} problems=${unread} />`}
        ${edit.spell(query) && html`<${QueryBar} ...${{ query, setQuery, analysis, fields, parameters, address, go, setFiltering }} />`}
        ${asked ? html`<${Answer} ...${props} ...${{ query, setQuery, analysis, fields }} />` : html`<${Start} ...${{ examples, address, model, kept }} />`}
      </section>
      ${filtering &&
      html`<${FilterDialog} model=${model} field=${filtering.field} filter=${query[filtering.clause]?.[filtering.at]}
        onApply=${applyFilter} onClose=${() => setFiltering(null)} />`}
    </div>
  `;
}

const Start = ({ examples, address, model, kept }) => html`
  <${Empty} title="What would you like to know?">
    <p>Pick a measure, and the dimensions to split it by. The joins are chosen so that no row counts twice.</p>
    <ul class="examples">
      ${examples.map(({ title, query }) => html`<li><a href=${linkTo({ ...address, query: JSON.stringify(query) })}>${title}</a></li>`)}
    </ul>
    <${SavedQuestions} kept=${kept} />
    ${model.id === "draft" &&
    html`<p class="muted">This model was drafted from your data. <a href=${linkTo({ ...address, screen: "model", part: "editor" })}>Review its guesses</a></p>`}
  <//>
`;

function Answer({ server, model, query, setQuery, analysis, fields, kept, address, go, theme }) {
  const asked = edit.ordered(query, fields);
  // A pivot has a total for each row and for each column.
  const sent = asked.grouping && address.pivot && asked.select.dimensions.length === 2 && !asked.having?.length && !asked.limit ? { ...asked, grouping: "cube" } : asked;
  const body = { query: sent, analysis, locale: navigator.language, chart_of: address.chart || null };
  const answer = useReply(server.executes && `${pathOf(model)}/explore`, body, 60);
  const [cell, setCell] = useState(null);
  const views = {
    ...(server.executes && { result: "Result" }),
    ...(!server.restricted && { sql: "SQL" }),
    ...(server.executes && { method: "How it is computed" }),
  };
  const view = Object.hasOwn(views, address.view) ? address.view : Object.keys(views)[0];
  const result = answer.data;
  const onCell = (at, n) => answer.loading || setCell(cellOf(result, at, n, query));
  const onSort = (column) => setQuery(edit.sort(asked, { ...column, name: column.name === result.top?.column ? result.top.dimension : column.name }));
  const sortable = (column) => !column.of && !result.derived_from[column.name];

  function content() {
    if (view === "sql") return html`<${Statement} ...${{ server, model, body, address, go }} />`;
    return html`<${Awaited} reply=${answer} waiting="Running…">
      ${() =>
        view === "method"
          ? html`<${Method} ...${{ result, fields, address }} />`
          : html`<${Result} ...${{ result, theme, address, go, onCell, onSort, sortable }} order=${asked.orderBy?.[0]} />`}
    <//>`;
  }

  return html`
    <div class="bar">
      <${Tabs} label="Views of the answer" tabs=${views} current=${view} onChange=${(key) => go({ view: key }, { replace: true })} />
      <span class="status" role="status">
        ${answer.loading ? "Running…" : result && `${result.truncated ? "First " : ""}${count(result.row_count, "row")} · ${Math.round(result.execution_time_ms)} ms`}
      </span>
      ${server.keeps && html`<${SaveQuestion} ...${{ kept, address, go }} />`}
      <${Copy} text=${() => location.href}>Copy link<//>
      ${server.executes && html`<${Export} path="${pathOf(model)}/explore/csv" body=${body} name=${edit.selected(query).join(" ")} disabled=${!result} />`}
    </div>
    <div class="view" role="tabpanel" aria-busy=${answer.loading}>${content()}</div>
    ${cell && html`<${CellDialog} ...${{ model, cell, fields, address }} onClose=${() => setCell(null)} />`}
  `;
}

function Result(props) {
  const { result } = props;
  const drafted = result.warnings.find(({ code }) => code === "DRAFT_GUESS");
  const settings = Object.entries(result.parameter_values).map(([name, value]) => `${name} is ${value}.`);
  return html`
    <${Problems} problems=${result.warnings.filter((warning) => warning !== drafted)} />
    ${drafted &&
    html`<details class="notice warning">
      <summary>This answer rests on guesses in the drafted model.</summary>
      ${(drafted.context?.guesses ?? [drafted.message]).map((guess) => html`<p>${guess}</p>`)}
      <p class="hint">You can correct them under Model, in the editor.</p>
    </details>`}
    ${result.notes.map((note) => html`<${Notice}>${note}<//>`)}
    ${result.row_count ? html`<${Numbers} ...${props} />` : html`<${Empty} title="No rows"><p>Nothing in the data passes these filters.</p><//>`}
    ${result.row_count > 0 && html`<p class="muted">${settings.join(" ")} Click a number for the rows behind it, or for why it changed.</p>`}
  `;
}

function Numbers({ result, theme, address, go, onCell, ...sorting }) {
  const values = result.columns.filter(isValue).map(({ name }) => name);
  const across = address.pivot && address.pivot === result.top?.dimension ? result.top.column : address.pivot;
  const pivot = useMemo(() => pivoted(result, across, formatter), [result, across]);
  if (result.row_count === 1 && values.length === result.columns.length) return html`<${Figures} ...${{ result, onCell }} />`;
  const chart = values.includes(address.chart) ? address.chart : "";
  const onPivotCell = (at, n) => pivot.origin(at, n)[0] !== undefined && onCell(...pivot.origin(at, n));
  return html`
    ${values.length > 0 &&
    html`<figure class="card chart">
      ${result.chart && html`<${Plot} spec=${result.chart} theme=${theme} />`}
      <figcaption class="row">
        ${values.length > 1 && html`<${Select} label="Value to draw" value=${chart} options=${[["", "Draw what fits"], ...values]} onChange=${(name) => go({ chart: name })} />`}
        ${result.chart_notes.join(" ")}
      </figcaption>
    </figure>`}
    ${typeof pivot === "string" && html`<${Notice}>${pivot}<//>`}
    <${ResultTable} ...${sorting} ...${pivot?.rows ? { result: pivot, onCell: onPivotCell } : { result, onCell }} />
  `;
}

function Statement({ server, model, body, address, go }) {
  const dialect = server.dialects.includes(address.dialect) ? address.dialect : server.dialect;
  const compiled = useReply(`${pathOf(model)}/explore/sql?dialect=${dialect}`, body);
  return html`
    <div class="row">
      <${Select} label="Dialect" value=${dialect} options=${server.dialects} onChange=${(next) => go({ dialect: next }, { replace: true })} />
      ${compiled.data && html`<${Copy} text=${() => compiled.data.sql} />`}
    </div>
    <${Awaited} reply=${compiled}>${({ sql }) => html`<div class="card fill"><${Code} language="sql" label="Compiled SQL" text=${sql} /></div>`}<//>
  `;
}

function Method({ result, fields, address }) {
  const used = result.columns.map(({ name }) => fields.get(edit.splitGrain(name, fields)[0])).filter(Boolean);
  const homes = (result.explain?.explanation ?? "").split(/\n(?! )/).filter(Boolean).map((block) => block.split("\n  "));
  return html`
    <div class="card prose">
      <h2>Definitions</h2>
      <dl>
        ${used.map(
          (field) => html`
            <dt><${Mark} field=${field} /> <a href=${linkTo({ ...address, screen: "model", part: "lineage", field: field.name })}>${field.name}</a></dt>
            <dd><code>${field.definition}</code> ${field.description}</dd>
          `,
        )}
      </dl>
      ${homes.length > 0 && html`<h2>Rows and joins</h2>`}
      ${homes.map(([head, ...steps]) => html`<p>${head}</p><ul>${steps.map((step) => html`<li>${step.replace(" -> ", " → ")}</li>`)}</ul>`)}
      ${homes.length > 1 && html`<p class="muted">Each table is added up on its own before the results are merged, so none repeats another's rows.</p>`}
    </div>
  `;
}
