// The picture at each step. Python worked out the steps: no number is computed in these scripts.
"use strict";

const byId = (id) => document.getElementById(id);
const steps = JSON.parse(byId("steps").textContent);
const svg = document.querySelector("#stage svg");
const cell = (id) => byId(`a_${id}`); // Graphviz's name for a table cell with this id

// A running sum keeps the line breaks of the gradient that the box was made for, and shrinks if it is wider.
function fillBox(lines, text, box) {
  const words = text.split(/\s+/);
  for (const [i, line] of lines.entries()) {
    line.dataset.words ??= line.textContent.split(/\s+/).length;
    line.textContent = words.splice(0, i === lines.length - 1 ? Infinity : line.dataset.words).join(" ");
    line.setAttribute("text-anchor", "middle");
    line.setAttribute("x", box.x + box.width / 2);
    line.style.fontSize = "";
    const excess = line.getComputedTextLength() / (box.width - 4);
    if (excess > 1) line.style.fontSize = `${line.getAttribute("font-size") / excess}px`;
  }
}

function showGradient({ id, text, fill, final }) {
  const group = cell(id);
  const ground = group.querySelector("path, polygon");
  ground.setAttribute("fill", fill);
  group.classList.add("shown");
  group.classList.toggle("partial", !final);
  if (group.dataset.text === text || !svg.clientWidth) return; // measuring text is slow, and hidden text has no size
  group.dataset.text = text;
  fillBox([...group.querySelectorAll("text")], text, ground.getBBox());
}

function showFlow({ id, color, style }) {
  const edge = byId(id);
  edge.classList.add("passed", "shown");
  edge.classList.toggle("blocked", style === "dashed");
  if (color) edge.style.setProperty("--line", color);
}

function paint(current) {
  for (const part of svg.querySelectorAll(".shown, .lit")) {
    part.classList.remove("shown", "lit", "passed", "blocked");
    part.style.removeProperty("--line");
  }
  const gradients = new Map();
  for (const step of steps.slice(0, current + 1)) {
    for (const id of step.reveal ?? []) (cell(id) ?? byId(id))?.classList.add("shown");
    for (const gradient of step.gradients ?? []) gradients.set(gradient.id, gradient);
    step.flows?.forEach(showFlow);
  }
  gradients.forEach(showGradient);
  const { node, edges = [] } = steps[current];
  for (const id of [node, ...edges]) byId(id)?.classList.add("lit");
}

// Each line stops short of both its arrowheads, but only one shows at a time. Lengthen it into the other's place.
for (const edge of svg.querySelectorAll(".edge")) {
  const line = edge.querySelector("path");
  const heads = edge.querySelectorAll(":scope > polygon");
  if (heads.length < 2) continue;
  const [toOperand, toResult] = edge.classList.contains("returning") ? [heads[1], heads[0]] : heads;
  toOperand.classList.add("to-operand");
  toResult.classList.add("to-result");
  const [start, end] = [...heads].map((head) => `${head.points[1].x},${head.points[1].y}`);
  line.setAttribute("d", `M${start}L${line.getAttribute("d").slice(1)}L${end}`);
}
for (const title of svg.querySelectorAll("title")) title.remove(); // they would pop up with Graphviz's ids
