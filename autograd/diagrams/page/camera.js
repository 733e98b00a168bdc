// Which part of the picture shows: pan, zoom, and keeping the current step in view.

const MARGIN = 10; // pixels kept clear around a step
const NUMBER_SIZE = 14; // points, of the smallest numbers in the picture
const LARGEST_FIT = 2.2; // or a lone box would fill the wall
const rectangle = ({ x, y, width, height }) => new DOMRect(x, y, width, height);
const whole = rectangle(svg.viewBox.baseVal);

// The point of the picture in the top left corner, and the pixels to a point. The mode says who sets the scale:
// "readable" until the reader zooms, then "free", or "fit" for the whole graph.
const camera = { x: whole.x, y: whole.y, scale: 1, mode: "readable" };

function move(changes) {
  const { x, y, scale } = Object.assign(camera, changes);
  const { width, height } = svg.getBoundingClientRect();
  svg.setAttribute("viewBox", `${x} ${y} ${width / scale} ${height / scale}`);
}

// The size of the stage, less the strip that holds the zoom buttons.
const room = () => ({ width: byId("zoom").offsetLeft, height: byId("stage").clientHeight });
const scaleToFit = ({ width, height }) => Math.min(room().width / width, room().height / height, LARGEST_FIT);

function inPicture({ x, y }) {
  const frame = svg.getBoundingClientRect();
  return { x: camera.x + (x - frame.x) / camera.scale, y: camera.y + (y - frame.y) / camera.scale };
}

function around(ids) {
  const boxes = ids.map((id) => byId(id).getBoundingClientRect());
  const corner = (pick, x, y, margin) =>
    inPicture({ x: pick(...boxes.map((box) => box[x])) + margin, y: pick(...boxes.map((box) => box[y])) + margin });
  const [from, to] = [corner(Math.min, "left", "top", -MARGIN), corner(Math.max, "right", "bottom", MARGIN)];
  return new DOMRect(from.x, from.y, to.x - from.x, to.y - from.y);
}

// The least move that shows all of the box, or that fills the stage with it if it is too large.
function bringIn(box, { centred = false } = {}) {
  const slide = (axis, side) => {
    const spare = room()[side] / camera.scale - box[side];
    if (spare < 0 ? !centred : centred) return box[axis] - spare / 2;
    const [low, high] = [box[axis] - Math.max(spare, 0), box[axis] - Math.min(spare, 0)];
    return Math.min(Math.max(camera[axis], low), high);
  };
  move({ x: slide("x", "width"), y: slide("y", "height") });
}

// Numbers are at least 12 pixels high, and more on a large screen. They give a little to let a wide box show whole.
function readableScale(node) {
  const scale = Math.max(12, 0.8 * parseFloat(getComputedStyle(document.body).fontSize)) / NUMBER_SIZE;
  const { width } = byId(node).getBBox();
  return Math.min(scale, Math.max((room().width - MARGIN) / width, 0.7 * scale));
}

function follow({ node, operands = [] }) {
  if (!svg.clientWidth) return;
  move({}); // the stage may have changed its size
  if (camera.mode !== "free") {
    const scale = camera.mode === "readable" && node ? readableScale(node) : 0;
    move({ scale: Math.max(scaleToFit(whole), scale) });
  }
  if (node && camera.mode === "readable") bringIn(around([node, ...operands]));
  if (camera.mode !== "free") bringIn(whole, { centred: true });
  if (node && camera.mode !== "fit") bringIn(around([node]));
}

// Change the scale, and carry the point of the picture that is at `from` on the screen to `to`.
function zoom(factor, from, to = from) {
  const grabbed = inPicture(from);
  camera.scale = Math.min(Math.max(camera.scale * factor, scaleToFit(whole) / 2), 8);
  const found = inPicture(to);
  move({ x: camera.x + grabbed.x - found.x, y: camera.y + grabbed.y - found.y, mode: "free" });
}

function zoomAtCentre(factor) {
  const { x, y, width, height } = svg.getBoundingClientRect();
  zoom(factor, { x: x + width / 2, y: y + height / 2 });
}

function fit() {
  camera.mode = "fit";
  follow({});
}

// One pointer drags, and two pinch.
const pointers = new Map();

function grip() {
  const [a, b = a] = pointers.values();
  return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, span: Math.hypot(a.x - b.x, a.y - b.y) };
}

svg.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  pointers.set(event.pointerId, event);
  svg.setPointerCapture(event.pointerId);
});
svg.addEventListener("pointermove", (event) => {
  if (!pointers.has(event.pointerId)) return;
  const before = grip();
  pointers.set(event.pointerId, event);
  const after = grip();
  zoom(before.span && after.span ? after.span / before.span : 1, before, after);
});
for (const end of ["pointerup", "pointercancel"]) svg.addEventListener(end, (event) => pointers.delete(event.pointerId));
svg.addEventListener("dblclick", fit);
svg.addEventListener(
  "wheel",
  (event) => {
    // Until the reader clicks in the frame, the wheel belongs to the notebook around it.
    if (window !== window.parent && !document.hasFocus() && !event.ctrlKey) return;
    event.preventDefault();
    // A pinch on a trackpad comes as small turns of the wheel with Ctrl held.
    const rate = event.deltaMode ? 0.05 : event.ctrlKey && Math.abs(event.deltaY) < 50 ? 0.01 : 0.002;
    zoom(Math.exp(-event.deltaY * rate), event);
  },
  { passive: false },
);
