// Draws the Vega-Lite chart that the server chose.
import { Failure } from "./parts.js";
import { html, useEffect, useRef, useState } from "./vendor/ui.js";

/** On a narrow page it goes below, in as many columns as its labels leave room for. */
function legendOf({ color }, width) {
  if (width >= 560) return { orient: "right", labelLimit: width / 4 };
  const longest = Math.max(...(color?.scale.domain ?? [""]).map((label) => label.length));
  return { orient: "bottom", columns: Math.max(1, Math.floor((width - 70) / (30 + 7 * longest))), labelLimit: width - 90, gradientLength: 140 };
}

function legendHeight(encoding, width) {
  const { columns } = legendOf(encoding, width);
  return columns ? 16 * Math.ceil((encoding.color?.scale.domain?.length ?? 0) / columns) : 0;
}

function configOf(element, encoding) {
  const style = getComputedStyle(element);
  const color = (name) => style.getPropertyValue(`--${name}`).trim();
  const text = { labelColor: color("muted"), titleColor: color("muted"), labelFontSize: 12, titleFontSize: 12, titleFontWeight: 500 };
  return {
    font: style.fontFamily,
    view: { stroke: null },
    mark: { color: color("accent") },
    text: { color: color("text") },
    axis: { ...text, gridColor: color("line"), domainColor: color("line"), tickColor: color("line") },
    legend: { ...text, ...legendOf(encoding, element.clientWidth) },
    header: text,
    range: { category: [color("accent"), "#e0a030", "#5b8fd6", "#d1675a", "#9a77c9", "#7fae4e", "#d580b2", "#8c7b68", "#4fb8c9", "#a3a3a3"] },
  };
}

/** The server's chart is made to stand alone. Here the page gives it its title, colours and size. */
function fitted({ title, config, ...spec }, width, theme) {
  const { color, x, y } = (spec.encoding = structuredClone(spec.encoding));
  if (y.type === "nominal") x.axis.orient = "top";
  if (color?.scale.scheme === "tableau10") delete color.scale.scheme;
  // On a dark page the largest values are the brightest.
  if (color?.type === "quantitative" && theme === "dark") color.scale = { range: ["#1d3345", "#9fd0ff"] };
  if (x.type === "nominal" && x.scale.domain.some((label) => 7.5 * label.length > (width - 110) / x.scale.domain.length)) x.axis.labelAngle = -45;
  const height = y.type === "nominal" ? Math.max(300, 140 + 14 * y.scale.domain.length) : 300 + legendHeight(spec.encoding, width);
  // Every bar keeps its label, and the chart scrolls sideways if they need the room.
  const labelled = x.type === "nominal" && !x.axis.labelOverlap ? 120 + 15 * x.scale.domain.length : 0;
  return { ...spec, description: title.text, width: Math.max(width, labelled), height, padding: 4, background: "transparent" };
}

export function Plot({ spec, theme }) {
  const box = useRef();
  const [width, setWidth] = useState(0);
  const [tip, setTip] = useState(null);
  const [error, setError] = useState(null);
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry.contentRect.width)));
    observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  useEffect(() => {
    let view;
    let wanted = width > 0;
    const draw = async () => {
      const { View, compile, expressionInterpreter, parse } = await import("./vendor/chart.js");
      if (!wanted) return;
      const sized = fitted(spec, width, theme);
      // With `ast`, expressions are interpreted: the page's policy forbids compiling them.
      view = new View(parse(compile(sized, { config: configOf(box.current, spec.encoding) }).spec, null, { ast: true }), {
        expr: expressionInterpreter,
        container: box.current,
        renderer: spec.data.values.length > 1500 ? "canvas" : "svg",
        hover: true,
        tooltip: (_, event, __, value) => setTip(value && { value, x: event.clientX, y: event.clientY }),
      });
      await view.runAsync();
      // Vega gives its container a role and a name of its own.
      box.current?.setAttribute("role", "img");
      box.current?.setAttribute("aria-label", spec.title.text);
    };
    draw().then(() => setError(null), setError);
    return () => ((wanted = false), view?.finalize(), setTip(null));
  }, [spec, width, theme]);
  return html`
    ${error && html`<${Failure} error=${error} />`}
    <div class="plot" role="img" aria-label=${spec.title.text} ref=${box}></div>
    ${tip &&
    html`<dl class="tip" style=${{ left: `${Math.min(tip.x + 12, innerWidth - 220)}px`, top: `${tip.y + 12}px` }}>
      ${Object.entries(tip.value).map(([name, value]) => html`<dt>${name}</dt><dd>${String(value)}</dd>`)}
    </dl>`}
  `;
}
