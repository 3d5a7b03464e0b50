// While the bolus slider moves, shows the curve that Python computed for its position.
// Streamlit reports a slider only on release, and Plotly redraws too slowly to follow it, so this sets one SVG path.
// It relies on their markup. If that changes, nothing is previewed and the chart still updates on release.

const SLIDER = '[class*="st-key-bolus_scale"]';
const STYLE = `
  [data-testid="stElementContainer"]:has(.drag-preview) { display: none; }
  .previewing .scatterlayer > :is(.traceband, .tracesensor, .traceactions, .tracebolus, .tracemeal, .tracepump-count,
    [class*="traceinsulin-"], [class*="tracecarbs-"]) { opacity: 0.15 !important; }
  .live-chart { position: relative; }
  .previewing::after { content: attr(data-preview); position: absolute; top: 3.6em; right: 3em; font-weight: 600; }
`;

let preview;
// What Python last sent for each element that the preview has written over, and what the preview wrote.
const covered = new Map();

const read = (element) => element.getAttribute("d") ?? element.textContent;
const write = (element, value) =>
  element.hasAttribute("d") ? element.setAttribute("d", value) : (element.textContent = value);

function cover(element, value) {
  const [original, written] = covered.get(element) ?? [];
  covered.set(element, [read(element) === written ? original : read(element), value]);
  write(element, value);
}

function uncover() {
  covered.forEach(([original, written], element) => read(element) === written && write(element, original));
  covered.clear();
  document.querySelector(".previewing")?.classList.remove("previewing");
}

function follow() {
  const slider = document.querySelector(SLIDER);
  const chart = document.querySelector(`.live-chart[data-key="${CSS.escape(preview.chart)}"]`);
  const lines = chart?.querySelectorAll(".tracewhat-if .js-line");
  const percent = Number(slider?.querySelector("input[type=range]")?.value);
  const index = preview.percents.indexOf(percent);
  const inUse = slider?.matches(":focus-within, :active");
  if (!lines?.length || index < 0 || !inUse || Math.abs(percent - 100 * chart.layout.meta.bolus_scale) < 0.01) {
    return uncover();
  }
  const { xaxis, yaxis } = chart._fullLayout;
  const points = preview.curves[index].map((level, at) => `${xaxis.c2p(preview.ms[at])},${yaxis.c2p(level)}`);
  lines.forEach((line) => cover(line, `M${points.join("L")}`));
  document.querySelectorAll(".live-in-range").forEach((figure) => cover(figure, preview.inRange[index]));
  chart.dataset.preview = `Boluses at ${percent}%: time in range ${preview.inRange[index]}`;
  chart.classList.toggle("previewing", true);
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
    uncover();
  });
}
