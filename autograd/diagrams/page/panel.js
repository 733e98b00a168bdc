// The panel that writes out a step: an equation on the way forward, a table on the way back.

const panel = byId("panel");
const layouts = {}; // for each pass, the classes of the page and the height of the panel

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

// Each number gets an element that does not wrap, or a browser would break a line inside 1e-05.
const NUMBER = /(−?\d[\d.]{0,20}(?:e[-+]\d+)?)/;
const unbroken = (text) => text.split(NUMBER).map((piece, i) => (i % 2 ? make("data", "", piece) : piece));

function tableRow(row) {
  const quantity = (role) => {
    const [symbol, number, aside = ""] = row[role];
    return make("td", role, make("small", "", symbol, make("i", "", aside)), make("span", "", ...unbroken(number)));
  };
  const sign = (text) => make("td", "sign", text);
  let middle;
  if (row.instead) {
    middle = [make("td", "instead", row.instead)];
    middle[0].colSpan = 4;
  } else {
    middle = [sign("×"), quantity("local"), sign("="), quantity("downstream")];
    middle[3].style.background = row.fill;
  }
  return make("tr", "", quantity("upstream"), ...middle, quantity("total"));
}

function write(step) {
  document.body.className = `${step.phase} ${layouts[step.phase].name}`;
  panel.style.minHeight = `${layouts[step.phase].height}px`;
  byId("phase").textContent = `${step.phase} pass`;
  byId("title").textContent = step.title;
  const working = [];
  if (step.equation) working.push(make("div", "equation", ...unbroken(step.equation)));
  if (step.rows?.length) {
    const headings = ["upstream", "", "local", "", "downstream", "gradient"].map((text) => make("th", "", text));
    const head = make("thead", "", make("tr", "", ...headings));
    working.push(make("table", "", head, make("tbody", "", ...step.rows.map(tableRow))));
  }
  if (step.note) working.push(make("p", "note", step.note));
  byId("working").replaceChildren(...working);
  panel.scrollTop = 0;
}

// The room that the tallest of some steps takes, and whether they all show without scrolling.
function measure(someSteps) {
  const needs = { height: 0, fits: true };
  for (const step of someSteps) {
    write(step);
    needs.height = Math.max(needs.height, panel.offsetHeight);
    needs.fits &&= panel.scrollHeight <= panel.clientHeight + 1 && panel.scrollWidth <= panel.clientWidth;
  }
  return needs;
}

// The first layout that holds the longest steps of a pass. The style sheet says what each class does.
function chooseLayout(phase) {
  const length = ({ title, equation, rows }) => JSON.stringify([title, equation, rows]).length;
  const longest = steps.filter((step) => step.phase === phase).sort((a, b) => length(b) - length(a));
  const { clientWidth: width, clientHeight: height } = document.body;
  const below = width < 540 ? ["narrow", "narrow tall", "narrow tall terse"] : ["", "tall", "tall terse"];
  const beside = ["beside narrow", "beside narrow terse"];
  const isLarge = width >= 900 && width > height;
  const isLow = width >= 540 && width > 1.5 * height; // such as a phone on its side
  const choices = isLarge ? ["", ...beside] : isLow ? [...below, ...beside] : below;
  for (const name of choices) {
    layouts[phase] = { name, height: 0 };
    const needs = measure(longest.slice(0, 6));
    if (needs.fits || name === choices.at(-1)) return { name, height: name.includes("beside") ? 0 : needs.height };
  }
}

// The picture stays put from step to step, and from pass to pass too if they share a layout.
function arrange() {
  const [forward, backward] = ["forward", "backward"].map(chooseLayout);
  if (forward.name === backward.name) forward.height = backward.height = Math.max(forward.height, backward.height);
  Object.assign(layouts, { forward, backward });
}
