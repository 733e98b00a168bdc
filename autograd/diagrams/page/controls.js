// The buttons, the slider and the keys.

const slider = byId("slider");
const last = steps.length - 1;
let current = 0;
let timer = null;

function go(index) {
  current = Math.min(Math.max(index, 0), last);
  slider.value = current;
  byId("counter").textContent = `${current} / ${last}`;
  byId("back").setAttribute("aria-disabled", current === 0);
  byId("next").setAttribute("aria-disabled", current === last);
  paint(current);
  write(steps[current]);
  follow(steps[current || Math.min(1, last)]); // the first step lights nothing, so it looks ahead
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
  "zoom-in": () => zoomAtCentre(1.3),
  "zoom-out": () => zoomAtCentre(1 / 1.3),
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

for (const [id, action] of Object.entries(actions)) {
  byId(id).addEventListener("click", (event) => {
    // Only a button that the keyboard reached keeps the focus, and with it the space bar.
    if (event.detail) event.currentTarget.blur();
    action();
  });
}
slider.addEventListener("input", () => jump(slider.valueAsNumber));
document.addEventListener("keydown", (event) => {
  const pressesButton = event.key === " " && event.target instanceof HTMLButtonElement;
  if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey || pressesButton) return;
  event.preventDefault();
  keys[event.key]();
});

function layOut() {
  arrange();
  go(current);
}

slider.max = last;
layOut();
// A notebook may load the frame while it is hidden, and showing it fires no resize event.
new ResizeObserver(layOut).observe(document.body);
