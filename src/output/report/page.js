// The report's map pans and zooms, and its tables sort, filter and show a row's place.
"use strict";

const map = document.getElementById("map");
const whole = map && boxOf(map.viewBox.baseVal);
const LEAST_WIDTH = 4;
const SCALE_PIXELS = 120;

function boxOf({ x, y, width, height }) {
  return { x, y, width, height };
}

function show({ x, y, width, height }) {
  map.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
  const metres = (SCALE_PIXELS * map.dataset.metres) / map.getScreenCTM().a;
  const power = 10 ** Math.floor(Math.log10(metres));
  const length = [5, 2, 1].map((digit) => digit * power).find((round) => round <= metres);
  const scale = document.getElementById("scale");
  scale.hidden = !length;
  scale.style.width = `${(SCALE_PIXELS * length) / metres}px`;
  scale.textContent = length >= 1000 ? `${length / 1000} km` : `${Number(length?.toPrecision(1))} m`;
}

function zoom(factor, centre) {
  const { x, y, width, height } = map.viewBox.baseVal;
  const about = centre ?? { x: x + width / 2, y: y + height / 2 };
  const by = Math.min(Math.max(factor, LEAST_WIDTH / width), (4 * whole.width) / width);
  show({ x: about.x - (about.x - x) * by, y: about.y - (about.y - y) * by, width: width * by, height: height * by });
}

function placeOf(event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
}

function choose(row) {
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  row.setAttribute("aria-current", "true");
  if (!map) return;
  const chosen = document.getElementById("chosen");
  chosen.setAttribute("d", row.dataset.shape);
  if (!row.dataset.shape) return;
  const { x, y, width, height } = chosen.getBBox();
  const side = Math.max(2 * width, 2 * height, whole.width / 100);
  chosen.classList.toggle("small", Math.max(width, height) < side / 50);
  show({ x: x + (width - side) / 2, y: y + (height - side) / 2, width: side, height: side });
  map.scrollIntoView({ block: "nearest" });
}

function sort(body, heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = (a, b) => (a.dataset.key ? a.dataset.key - b.dataset.key : collator.compare(a.textContent, b.textContent));
  body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[heading.cellIndex], b.cells[heading.cellIndex])));
}

function filter(section, body) {
  const kind = section.querySelector("select").value;
  const words = section.querySelector("input").value.toLowerCase();
  for (const row of body.rows) {
    row.hidden = (kind && row.cells[0].textContent !== kind) || !row.textContent.toLowerCase().includes(words);
  }
  const count = body.querySelectorAll("tr:not([hidden])").length;
  section.querySelector("output").value = `${count} of ${body.rows.length} rows`;
}

if (map) {
  let held = null;
  map.onpointerdown = (event) => {
    held = placeOf(event);
    map.setPointerCapture(event.pointerId);
  };
  map.onlostpointercapture = () => (held = null);
  map.onpointermove = (event) => {
    if (!held) return;
    const [box, place] = [boxOf(map.viewBox.baseVal), placeOf(event)];
    show({ ...box, x: box.x + held.x - place.x, y: box.y + held.y - place.y });
  };
  map.onwheel = (event) => {
    event.preventDefault();
    zoom(event.deltaY > 0 ? 1.3 : 1 / 1.3, placeOf(event));
  };
  document.getElementById("closer").onclick = () => zoom(0.5);
  document.getElementById("farther").onclick = () => zoom(2);
  document.getElementById("whole").onclick = () => show(whole);
  window.onresize = () => zoom(1);
  show(whole);
}

for (const section of document.querySelectorAll("section")) {
  const body = section.querySelector(".list tbody");
  body.onclick = (event) => choose(event.target.closest("tr"));
  body.onkeydown = (event) => event.key === "Enter" && choose(event.target);
  section.oninput = () => filter(section, body);
  for (const heading of section.querySelectorAll(".list th")) heading.onclick = () => sort(body, heading);
}
