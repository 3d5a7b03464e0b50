// While the bolus slider moves, shows the curve that Python computed for its position.
// Streamlit reports a slider only on release, and Plotly redraws too slowly to follow it, so this sets one SVG path.
// It relies on their markup. If that changes, nothing is previewed and the chart still updates on release.

const SLIDER = '[class*="st-key-bolus_scale"]';
const STYLE = `
  [data-testid="stElementContainer"]:has(.drag-preview) { display: none; }
  .previewing .scatterlayer > :is(.traceband, .tracesensor, .traceactions, .tracebolus, .tracemeal, .tracepump-count,
    [class*="traceinsulin-"], [class*="tracecarbs-"]) { opacity: 0.15 !important; }
  .live-chart { position: relative; }
  .previewing::after { content: attr(data-preview); position: absolute; top: 2.6em; right: 3em; font-weight: 600; }
`;

let preview, restore;

function follow() {
  const slider = document.querySelector(SLIDER);
  const chart = document.querySelector(`.live-chart[data-key="${CSS.escape(preview.chart)}"]`);
  const line = chart?.querySelector(".tracewhat-if .js-line");
  const percent = Number(slider?.querySelector("input[type=range]")?.value);
  const index = preview.percents.indexOf(percent);
  const inUse = slider?.matches(":focus-within, :active");
  restore?.();
  restore = undefined;
  if (!line || index < 0 || !inUse || Math.abs(percent - 100 * chart.layout.meta.bolus_scale) < 0.01) return;

  const { xaxis, yaxis } = chart._fullLayout;
  const points = preview.curves[index].map((level, at) => `${xaxis.c2p(preview.ms[at])},${yaxis.c2p(level)}`);
  const lines = [...line.parentNode.children].map((path) => [path, path.getAttribute("d")]);
  const figures = [...document.querySelectorAll(".live-in-range")].map((figure) => [figure, figure.textContent]);
  const shown = `M${points.join("L")}`;
  lines.forEach(([path]) => path.setAttribute("d", shown));
  figures.forEach(([figure]) => (figure.textContent = preview.inRange[index]));
  chart.dataset.preview = `Boluses at ${percent}%: time in range ${preview.inRange[index]}`;
  chart.classList.add("previewing");
  restore = () => {
    lines.forEach(([path, drawn]) => path.getAttribute("d") === shown && path.setAttribute("d", drawn));
    figures.forEach(([figure, text]) => (figure.textContent = text));
    chart.classList.remove("previewing");
  };
}

export default function ({ data, parentElement }) {
  preview = JSON.parse(new TextDecoder().decode(data));
  preview.ms = preview.times.map((time) => Date.parse(`${time}Z`));
  if (parentElement.querySelector(".drag-preview")) return parentElement.stopPreview;

  parentElement.append(Object.assign(document.createElement("style"), { className: "drag-preview", textContent: STYLE }));
  const moved = new MutationObserver((changes) => changes.some(({ target }) => target.closest(SLIDER)) && follow());
  moved.observe(document.body, { subtree: true, attributeFilter: ["aria-valuetext", "aria-valuenow"] });
  document.addEventListener("live-chart-drawn", follow);
  return (parentElement.stopPreview = () => {
    moved.disconnect();
    document.removeEventListener("live-chart-drawn", follow);
    restore?.();
  });
}
