// Small pieces that every screen uses. Text goes into the page only as text.
import { download, send } from "./api.js";
import { html, useEffect, useRef, useState } from "./vendor/ui.js";

export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

export const Notice = ({ kind = "warning", title, children }) => html`
  <div class="notice ${kind}" role=${kind === "error" ? "alert" : "status"}>
    ${title && html`<strong>${title}</strong>`} ${children}
  </div>
`;

/** The server's hints name keys of a query. Here they name the page's controls. */
const HINTS = {
  FAN_TRAP_RISK: (hint) => hint.replace("with 'grouping: rollup'", "tick Totals"),
  DRAFT_GUESS: () => "You can correct them under Model, in the editor.",
  RESULT_TRUNCATED: () => "Filter or group further, or export them.",
  FILTER_NOT_APPLIED: () => "Remove the filter, or that value.",
};
const inPageWords = (message) => message.replace(/the rows for all of it, where '_g_.*' is 1/, "the rows marked All");

/** With `lines`, each says where in the text it is. */
export const Problems = ({ problems = [], kind, lines }) =>
  problems.map(
    ({ code, severity, span, message, hint }) => html`
      <${Notice} kind=${kind ?? severity ?? "error"} title=${lines && span && `Line ${span.line}:`}>
        ${inPageWords(message)} ${hint && html`<span class="hint">${HINTS[code]?.(hint) ?? hint}</span>`}
      <//>
    `,
  );

/** Trying again helps where the server was away or busy, and never with a fault in the request. */
const mayPass = ({ status, problems }) => !status || [429, 503, 504].includes(status) || problems[0].code === "DATASOURCE_UNAVAILABLE";

export const Failure = ({ error, retry, lines }) => html`
  <${Problems} problems=${error.problems ?? [{ message: String(error) }]} kind="error" lines=${lines} />
  ${retry && mayPass(error) && html`<p><button onClick=${retry}>Try again</button></p>`}
`;

/** It is open while it is in the page, and gives the focus back to where it came from. */
export function Dialog({ label, wide, onClose, children }) {
  const dialog = useRef();
  useEffect(() => {
    const opener = document.activeElement;
    dialog.current.showModal();
    return () => setTimeout(() => opener.focus());
  }, []);
  return html`<dialog ref=${dialog} class=${wide ? "wide" : ""} onClose=${onClose} aria-label=${label}>${children}</dialog>`;
}

export function Export({ path, body, name, disabled }) {
  const key = JSON.stringify([path, body]);
  const [outcome, setOutcome] = useState({});
  const start = async () => {
    setOutcome({ busy: true });
    const response = await send(path, body);
    download(`${name.slice(0, 100) || "result"}.csv`, await response.blob());
    setOutcome({ key, cut: response.headers.get("X-Cut-At") });
  };
  const { error, cut } = outcome.key === key ? outcome : {};
  return html`
    <button onClick=${() => start().catch((error) => setOutcome({ key, error }))} disabled=${disabled || outcome.busy}>Export CSV</button>
    ${error && html`<${Failure} error=${error} />`}
    ${cut && html`<${Notice}>The file has only the first ${count(Number(cut), "row")}. The grainwise command writes them all.<//>`}
  `;
}

export const Loading = ({ children = "Loading…" }) => html`<p class="loading" role="status">${children}</p>`;

export const Empty = ({ title, children }) => html`<div class="empty"><h2>${title}</h2>${children}</div>`;

/** A reply's error, its data through `children`, or a sign that it is on its way. */
export function Awaited({ reply, waiting, lines, children }) {
  if (reply.error) return html`<${Failure} error=${reply.error} retry=${reply.retry} lines=${lines} />`;
  return reply.data ? children(reply.data) : html`<${Loading}>${waiting}<//>`;
}

export function Tabs({ label, tabs, current, onChange }) {
  const keys = Object.keys(tabs);
  const onKeyDown = (event) => {
    const step = { ArrowRight: 1, ArrowLeft: keys.length - 1 }[event.key];
    if (!step) return;
    const next = (keys.indexOf(current) + step) % keys.length;
    onChange(keys[next]);
    event.currentTarget.children[next].focus();
  };
  return html`
    <div class="tabs" role="tablist" aria-label=${label} onKeyDown=${onKeyDown}>
      ${keys.map(
        (key) => html`
          <button role="tab" aria-selected=${key === current} tabindex=${key === current ? 0 : -1} onClick=${() => onChange(key)}>
            ${tabs[key]}
          </button>
        `,
      )}
    </div>
  `;
}

export const Select = ({ label, value, options, onChange }) => html`
  <select aria-label=${label} value=${value} onChange=${(event) => onChange(event.target.value)}>
    ${options.map((option) => [option].flat()).map(([key, text = key]) => html`<option value=${key}>${text}</option>`)}
  </select>
`;

export function Copy({ text, children = "Copy" }) {
  const [done, setDone] = useState(false);
  const copy = () => navigator.clipboard.writeText(text()).then(() => (setDone(true), setTimeout(setDone, 1500, false)));
  return navigator.clipboard && html`<button onClick=${copy}>${done ? "Copied" : children}</button>`;
}
