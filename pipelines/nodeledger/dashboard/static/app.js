// Draws the charts, and follows new loads. Links and forms work without it.
"use strict";

const POLL_MS = 3000;
const OLDEST_MS = 120000; // Ages and staleness follow the clock, even with no new load.
const views = [];
let runtime, drawnAt = Date.now();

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

async function drawCharts(within) {
  const charts = [...within.querySelectorAll(".chart")];
  if (charts.length) await loadRuntime();
  // With ast, Vega interprets its expressions, which the Content-Security-Policy would not let it compile.
  const options = { ast: true, actions: false, defaultStyle: false, renderer: "svg", tooltip: { formatTooltip, disableDefaultStyle: true } };
  views.push(...await Promise.all(charts.map((chart) => vegaEmbed(chart, JSON.parse(chart.nextElementSibling.textContent), options))));
}

async function fetchPage(address) {
  return new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
}

async function fillIn(pending) {
  const page = await fetchPage(pending.dataset.pending).catch(() => null), panel = page?.getElementById(pending.id);
  if (!panel) return (pending.querySelector(".empty p").textContent = page?.querySelector(".failure p")?.textContent ?? "The server did not answer.");
  pending.replaceWith(panel);
  await drawCharts(panel);
}

async function draw() {
  const main = document.querySelector("main");
  await drawCharts(main);
  main.dataset.painted = "";
  for (const pending of main.querySelectorAll("[data-pending]")) await fillIn(pending);
  main.dataset.drawn = "";
}

function isInUse() {
  if (document.body.matches(".kiosk")) return false;
  const field = document.activeElement;
  return document.querySelector(".picker[open], :popover-open") || !getSelection().isCollapsed
    || (field.matches("main input") && field.value !== field.defaultValue);
}

async function redraw() {
  const page = await fetchPage(location.href);
  const old = document.querySelector("main"), main = page.querySelector("main");
  if (!main) throw new Error("the answer is not a page");
  if (isInUse()) return;
  const focusable = (root) => [...root.querySelectorAll("a, button, input, select, summary, [tabindex]")];
  const focused = focusable(old).indexOf(document.activeElement);
  const scrolled = focusable(old).map((each) => [each.scrollLeft, each.scrollTop]);
  const unfolded = [...old.querySelectorAll("details")].map((each) => each.open);
  main.querySelectorAll("details").forEach((each, place) => (each.open = unfolded[place]));
  views.splice(0).forEach((view) => view.finalize());
  old.replaceWith(main);
  focusable(main).forEach((each, place) => scrolled[place]?.some(Boolean) && each.scrollTo(...scrolled[place]));
  focusable(main)[focused]?.focus({ preventScroll: true });
  document.title = page.title;
  drawnAt = Date.now();
  await draw();
}

async function follow() {
  try {
    if (!document.hidden) {
      const answer = await fetch(`${document.body.dataset.root}version`, { signal: AbortSignal.timeout(OLDEST_MS) });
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

document.getElementById("theme")?.addEventListener("click", () => {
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
  document.querySelectorAll(".picker[open]").forEach((menu) => (menu.open = menu.contains(target)));
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelector(".picker[open] summary")?.click();
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    document.getElementById("find")?.focus();
  }
});

// Back restores what was ticked or typed, which the address does not have.
addEventListener("pageshow", () => {
  document.querySelectorAll("form").forEach((form) => form.reset());
  document.querySelectorAll(".picker").forEach((menu) => (menu.open = false));
});

draw();
setTimeout(follow, POLL_MS);
