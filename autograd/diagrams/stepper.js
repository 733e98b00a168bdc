// Replays the steps that Python worked out. No number is computed here.
"use strict";

const byId = (id) => document.getElementById(id);
const steps = JSON.parse(byId("steps").textContent);
const svg = document.querySelector("#stage svg");
const slider = byId("slider");
const last = steps.length - 1;
let current = 0;
let timer = null;

// The picture

const cell = (id) => byId(`a_${id}`); // Graphviz's name for a table cell with this id

function showGradient({ id, text, fill, final }) {
  const group = cell(id);
  const ground = group.querySelector("path, polygon");
  const [line, ...overflow] = group.querySelectorAll("text");
  const box = ground.getBBox();
  ground.setAttribute("fill", fill);
  line.setAttribute("text-anchor", "middle");
  line.setAttribute("x", box.x + box.width / 2);
  line.textContent = text;
  for (const rest of overflow) rest.textContent = "";
  group.classList.add("shown");
  group.classList.toggle("partial", !final);
}

function showFlow({ id, color, style }) {
  const edge = byId(id);
  edge.classList.add("passed");
  edge.classList.toggle("blocked", style === "dashed");
  if (color) edge.style.setProperty("--line", color);
}

function paint() {
  for (const part of svg.querySelectorAll(".shown, .lit, .passed")) {
    part.classList.remove("shown", "lit", "passed", "blocked");
    part.style.removeProperty("--line");
  }
  const gradients = new Map();
  for (const step of steps.slice(0, current + 1)) {
    for (const id of step.reveal ?? []) cell(id)?.classList.add("shown");
    for (const gradient of step.gradients ?? []) gradients.set(gradient.id, gradient);
    step.flows?.forEach(showFlow);
  }
  gradients.forEach(showGradient);
  const { node, edges = [] } = steps[current];
  for (const id of [node, ...edges]) byId(id)?.classList.add("lit");
}

// The panel

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function tableRow(row) {
  const quantity = (role) => make("td", role, make("small", "", row[role][0]), make("span", "", row[role][1]));
  const sign = (text) => make("td", "sign", text);
  let middle;
  if (row.instead) {
    middle = [make("td", "instead", row.instead)];
    middle[0].colSpan = 4;
  } else {
    middle = [sign("×"), quantity("local"), sign("="), quantity("downstream")];
    middle[3].style.background = row.fill;
  }
  return make("tr", "", quantity("upstream"), ...middle, sign("→"), quantity("total"));
}

function write(step) {
  document.body.className = step.phase;
  byId("phase").textContent = `${step.phase} pass`;
  byId("title").textContent = step.title;
  const working = [];
  if (step.equation) working.push(make("div", "equation", step.equation));
  if (step.rows?.length) {
    const headings = ["upstream", "", "local", "", "downstream", "", "gradient"].map((text) => make("th", "", text));
    const head = make("thead", "", make("tr", "", ...headings));
    working.push(make("table", "", head, make("tbody", "", ...step.rows.map(tableRow))));
  }
  byId("working").replaceChildren(...working);
}

// The panel takes the height of its tallest step, so that the picture and the buttons stay put.
function sizePanel() {
  const panel = byId("panel");
  const rows = (step) => step.rows?.length ?? 0;
  panel.style.minHeight = "";
  panel.classList.toggle("compact", steps.some((step) => rows(step) > 3));
  write(steps.reduce((tallest, step) => (rows(step) >= rows(tallest) ? step : tallest)));
  panel.style.minHeight = `${panel.offsetHeight + 2}px`;
  write(steps[current]);
}

// Pan and zoom

const view = svg.viewBox.baseVal;
const whole = { x: view.x, y: view.y, width: view.width, height: view.height };
const inPicture = (x, y) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM().inverse());

function zoom(factor, about = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
  const width = Math.min(Math.max(view.width / factor, 40), 3 * whole.width);
  const shrink = width / view.width;
  view.x = about.x - (about.x - view.x) * shrink;
  view.y = about.y - (about.y - view.y) * shrink;
  view.height *= shrink;
  view.width = width;
}

const fit = () => Object.assign(view, whole);

function follow(node) {
  const box = node.getBoundingClientRect();
  const frame = svg.getBoundingClientRect();
  if (box.left >= frame.left && box.right <= frame.right && box.top >= frame.top && box.bottom <= frame.bottom) return;
  const centre = inPicture(box.x + box.width / 2, box.y + box.height / 2);
  view.x = centre.x - view.width / 2;
  view.y = centre.y - view.height / 2;
}

let grabbed = null;
svg.addEventListener("pointerdown", (event) => {
  grabbed = inPicture(event.clientX, event.clientY);
  svg.setPointerCapture(event.pointerId);
});
svg.addEventListener("pointermove", (event) => {
  if (!grabbed) return;
  const now = inPicture(event.clientX, event.clientY);
  view.x += grabbed.x - now.x;
  view.y += grabbed.y - now.y;
});
svg.addEventListener("lostpointercapture", () => (grabbed = null));
svg.addEventListener("dblclick", fit);
svg.addEventListener(
  "wheel",
  (event) => {
    // Until the reader clicks in the frame, the wheel belongs to the notebook around it.
    if (window !== window.parent && !document.hasFocus() && !event.ctrlKey) return;
    event.preventDefault();
    zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), inPicture(event.clientX, event.clientY));
  },
  { passive: false },
);

// The controls

function go(index) {
  current = Math.min(Math.max(index, 0), last);
  slider.value = current;
  byId("counter").textContent = `${current} / ${last}`;
  byId("back").setAttribute("aria-disabled", current === 0);
  byId("next").setAttribute("aria-disabled", current === last);
  paint();
  write(steps[current]);
  if (steps[current].node) follow(byId(steps[current].node));
}

function pause() {
  clearTimeout(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function advance() {
  go(current === last ? 0 : current + 1);
  if (current === last) return pause();
  timer = setTimeout(advance, steps[current].rows ? 2400 : 1200);
  byId("play").textContent = "Pause";
}

function jump(index) {
  pause();
  go(index);
}

const actions = {
  back: () => jump(current - 1),
  next: () => jump(current + 1),
  play: () => (timer === null ? advance() : pause()),
  "zoom-in": () => zoom(1.3),
  "zoom-out": () => zoom(1 / 1.3),
  fit,
};
const keys = {
  ArrowLeft: actions.back,
  ArrowRight: actions.next,
  PageUp: actions.back, // what a presenter's clicker sends
  PageDown: actions.next,
  Home: () => jump(0),
  End: () => jump(last),
  " ": actions.play,
  "+": actions["zoom-in"],
  "=": actions["zoom-in"],
  "-": actions["zoom-out"],
  0: fit,
};

for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
slider.addEventListener("input", () => jump(slider.valueAsNumber));
document.addEventListener("keydown", (event) => {
  const pressesButton = event.key === " " && event.target instanceof HTMLButtonElement;
  if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey || pressesButton) return;
  event.preventDefault();
  keys[event.key]();
});
// A notebook may load the frame while it is hidden, and showing it fires no resize event.
new ResizeObserver(sizePanel).observe(document.body);

// Each line stops short of both its arrowheads, but only one shows at a time. Lengthen it into the other's place.
for (const edge of svg.querySelectorAll(".edge")) {
  const line = edge.querySelector("path");
  const heads = edge.querySelectorAll(":scope > polygon");
  if (heads.length < 2) continue;
  heads[0].classList.add("to-operand");
  heads[1].classList.add("to-result");
  const [start, end] = [...heads].map((head) => `${head.points[1].x},${head.points[1].y}`);
  line.setAttribute("d", `M${start}L${line.getAttribute("d").slice(1)}L${end}`);
}
for (const title of svg.querySelectorAll("title")) title.remove(); // they would pop up with Graphviz's ids

slider.max = last;
sizePanel();
go(0);
// A graph too large to read whole opens at a readable size, and the view follows the steps.
const scale = svg.getScreenCTM().a;
if (scale > 0 && scale < 0.55) {
  zoom(0.85 / scale);
  follow(byId(steps[1].node));
}
