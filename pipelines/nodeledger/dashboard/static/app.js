// Draws the charts, and follows new loads. Links and forms work without it.
"use strict";

const POLL_MS = 3000;
const OLDEST_MS = 120000; // Ages and staleness follow the clock, even with no new load.
let runtime, views = [], drawnAt = Date.now();

function loadRuntime() {
  return (runtime ??= new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement("script"), { src: document.body.dataset.runtime, onload, onerror }))));
}

// The first line is a title, and each other a label, a value and perhaps a colour.
function formatTooltip([[title], ...lines], escape) {
  const swatch = (colour) => colour ? `<svg class="swatch" viewBox="0 0 10 10"><rect width="10" height="10" rx="3" fill="${colour}"/></svg>` : "";
  const rows = lines.map(([label, value, colour]) => `<tr><td>${swatch(colour)}${escape(label)}</td><td>${escape(value)}</td></tr>`);
  return `<b>${escape(title)}</b><table>${rows.join("")}</table>`;
}

async function drawCharts() {
  const main = document.querySelector("main"), charts = [...main.querySelectorAll(".chart")];
  if (charts.length) await loadRuntime();
  // With ast, Vega interprets its expressions, which the Content-Security-Policy would not let it compile.
  const options = { ast: true, actions: false, defaultStyle: false, renderer: "svg", tooltip: { formatTooltip, disableDefaultStyle: true } };
  views = await Promise.all(charts.map((chart) => vegaEmbed(chart, JSON.parse(chart.nextElementSibling.textContent), options)));
  main.dataset.drawn = "";
}

function isInUse() {
  const field = document.activeElement;
  return document.querySelector("main details[open], :popover-open") || !getSelection().isCollapsed
    || (field.matches("main input") && field.value !== field.defaultValue);
}

async function redraw() {
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  const old = document.querySelector("main"), main = page.querySelector("main");
  if (!main) throw new Error("the answer is not a page");
  if (isInUse()) return;
  const focusable = (root) => [...root.querySelectorAll("a, button, input, select, summary, [tabindex]")];
  const focused = focusable(old).indexOf(document.activeElement);
  const scrolled = focusable(old).map((each) => [each.scrollLeft, each.scrollTop]);
  views.forEach((view) => view.finalize());
  old.replaceWith(main);
  focusable(main).forEach((each, place) => scrolled[place]?.some(Boolean) && each.scrollTo(...scrolled[place]));
  focusable(main)[focused]?.focus({ preventScroll: true });
  document.title = page.title;
  drawnAt = Date.now();
  await drawCharts();
}

async function follow() {
  try {
    if (!document.hidden) {
      const answer = await fetch(`${document.body.dataset.root}version`);
      if (!answer.ok) throw new Error(answer.statusText);
      const isNew = (await answer.text()) !== document.querySelector("main").dataset.version;
      if ((isNew || Date.now() > drawnAt + OLDEST_MS) && !isInUse()) await redraw();
      document.getElementById("offline").hidden = true;
    }
  } catch {
    document.getElementById("offline").hidden = false;
  }
  setTimeout(follow, POLL_MS);
}

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement, system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem("nodeledger-theme", (root.dataset.theme = next === system ? "" : next));
});

// Blank fields would only clutter the address.
document.addEventListener("formdata", ({ formData }) => {
  const given = [...formData].filter(([, value]) => value !== "");
  [...formData.keys()].forEach((name) => formData.delete(name));
  given.forEach((pair) => formData.append(...pair));
}, true);

document.addEventListener("click", ({ target }) => {
  document.querySelectorAll("details[open]").forEach((menu) => (menu.open = menu.contains(target)));
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelector("details[open] summary")?.click();
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    document.getElementById("find").focus();
  }
});

drawCharts();
setTimeout(follow, POLL_MS);
