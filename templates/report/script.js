"use strict";

const tip = document.getElementById("tip");
let isPointing = true;
let pointer = [-1, -1];

function showTip(shape, x, y) {
  tip.hidden = !shape;
  if (!shape) return;
  tip.textContent = shape.dataset.tip;
  const right = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(0, Math.min(x + 12, right))}px`;
  tip.style.top = `${Math.max(0, y + 16 + tip.offsetHeight < innerHeight ? y + 16 : y - tip.offsetHeight - 8)}px`;
}

function showPointed() {
  showTip(document.elementFromPoint(...pointer)?.closest("[data-tip]"), ...pointer);
}

function followPointer(event) {
  isPointing = true;
  pointer = [event.clientX, event.clientY];
  showPointed();
}

function showFocused() {
  const shape = document.activeElement.closest("[data-tip]");
  const { left = 0, top = 0, bottom = 0 } = shape?.getBoundingClientRect() ?? {};
  showTip(bottom > 0 && top < innerHeight ? shape : null, left, Math.min(bottom, innerHeight) - 12);
}

function goTo(shape) {
  isPointing = false;
  shape.focus({ preventScroll: true });
  shape.scrollIntoView({ block: "nearest", inline: "nearest" });
  showFocused();
}

async function copy(text) {
  const status = document.getElementById("copied");
  try {
    await navigator.clipboard.writeText(text);
    status.textContent = "Copied";
  } catch {
    status.textContent = "The browser does not allow copying here. Select the text in a table.";
  }
  setTimeout(() => { status.textContent = ""; }, 2000);
}

// A chart is one stop for Tab. The arrow keys go through its shapes from left to right.
function addKeys(plot) {
  const shapes = [...plot.querySelectorAll("[data-tip]")];
  shapes.sort((a, b) => parseFloat(a.style.left) - parseFloat(b.style.left));
  for (const shape of shapes) Object.assign(shape, { tabIndex: -1, role: "img", ariaLabel: shape.dataset.tip });
  let [stop] = shapes;
  stop.tabIndex = 0;
  plot.addEventListener("focusin", event => {
    stop.tabIndex = -1;
    stop = event.target;
    stop.tabIndex = 0;
  });
  plot.addEventListener("keydown", event => {
    const at = shapes.indexOf(event.target);
    const moves = { ArrowRight: at + 1, ArrowDown: at + 1, ArrowLeft: at - 1, ArrowUp: at - 1, Home: 0, End: shapes.length - 1 };
    if (event.key === "Enter") copy(event.target.dataset.tip);
    if (event.key === "Escape") tip.hidden = true;
    if (!(event.key in moves)) return;
    event.preventDefault();
    goTo(shapes[moves[event.key]] ?? event.target);
  });
}

// A whole name finds only its row, since conv_2 is also a part of CONV_2D and conv_20.
function filterRows(search) {
  const query = search.value.trim().toLowerCase();
  const rows = [...search.parentElement.querySelectorAll("tbody tr")];
  const named = rows.find(row => row.cells[0].textContent === query);
  for (const row of rows) {
    const text = [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase();
    row.hidden = named ? row !== named : !query.split(/\s+/).every(word => text.includes(word));
  }
}

// Shows every first, second, fifth, tenth... label, whichever is the most that have room.
function thinLabels(axis) {
  const labels = [...axis.children];
  const room = 14 + 8 * Math.max(...labels.map(label => label.textContent.length));
  const stride = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000].find(n => n * axis.clientWidth / labels.length >= room);
  labels.forEach((label, i) => { label.hidden = i % (stride ?? labels.length) !== 0; });
}

// Buffers that take turns at the same bytes overlap, so each name moves aside to a free spot, or hides.
function spreadNames(plot) {
  const names = [...plot.querySelectorAll(".buffer > span")].map(name => (
    { name, box: name.parentElement.getBoundingClientRect(), width: 8 + 7 * name.firstChild.textContent.length }));
  const taken = [];
  const roomy = ({ box, width }) => box.width >= width && box.height >= 10;
  const spot = ({ box, width }, at) => ({ x: box.left + width / 2 + at * (box.width - width), y: box.top + box.height / 2, width });
  const isFree = a => taken.every(b => Math.abs(a.y - b.y) > 13 || Math.abs(a.x - b.x) > (a.width + b.width) / 2);
  const moves = each => each.name.parentElement.matches(".partial");
  taken.push(...names.filter(each => !moves(each) && roomy(each)).map(each => spot(each, 0.5)));
  for (const each of names.filter(moves)) {
    const free = roomy(each) && [0.5, 0.33, 0.67, 0.16, 0.84, 0, 1].map(at => spot(each, at)).find(isFree);
    each.name.hidden = !free;
    if (!free) continue;
    each.name.style.left = `${100 * (free.x - each.box.left) / each.box.width}%`;
    taken.push(free);
  }
}

// The charts of a section zoom and scroll together.
function addZoom(slider) {
  const section = slider.closest("section");
  const windows = [...section.querySelectorAll(".window")];
  const [first] = windows;
  const thin = () => {
    section.querySelectorAll(".across").forEach(thinLabels);
    section.querySelectorAll(".plot").forEach(spreadNames);
  };
  const zoomAround = x => {
    const fixed = (first.scrollLeft + x) / first.scrollWidth;
    section.style.setProperty("--zoom", 2 ** slider.value);
    for (const each of windows) each.scrollLeft = fixed * each.scrollWidth - x;
    thin();
  };
  slider.addEventListener("input", () => zoomAround(first.clientWidth / 2));
  section.addEventListener("dblclick", event => {
    if (!event.target.closest(".window")) return;
    slider.valueAsNumber += event.shiftKey ? -2 : 2;
    zoomAround(event.clientX - first.getBoundingClientRect().left);
  });
  let shared = 0;
  for (const moved of windows) {
    moved.addEventListener("scroll", () => {
      if (moved.scrollLeft === shared) return;
      shared = moved.scrollLeft;
      for (const each of windows) if (each !== moved) each.scrollLeft = shared;
    });
  }
  addEventListener("resize", thin);
  thin();
}

// Numbers start with the largest, and text with A.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const isNumeric = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const descends = before ? before === "ascending" : isNumeric;
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = isNumeric ? (a, b) => (a > b) - (a < b) : collator.compare;
  const key = cell => isNumeric ? Number(cell.dataset.order ?? -Infinity) : cell.textContent;
  const rows = [...body.rows].map(row => [key(row.cells[heading.cellIndex]), row]);
  rows.sort(([a], [b]) => descends ? compare(b, a) : compare(a, b));
  body.replaceChildren();
  for (const [, row] of rows) body.append(row);
  for (const each of heading.parentElement.cells) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
}

for (const type of ["pointermove", "pointerdown"]) document.body.addEventListener(type, followPointer);
addEventListener("keydown", () => { isPointing = false; }, true);
addEventListener("focusin", () => isPointing || showFocused());
// A chart's scroll does not bubble, so it is caught on the way down.
addEventListener("scroll", () => isPointing ? showPointed() : showFocused(), true);
addEventListener("input", event => event.target.type === "search" && filterRows(event.target));
addEventListener("click", event => {
  if (event.target.matches(".copier")) copy(event.target.previousElementSibling.textContent);
  if (!event.target.matches("td a")) return;
  event.preventDefault();
  const shape = document.getElementById(event.target.hash.slice(1));
  shape.closest(".chart").scrollIntoView({ block: "center" });
  goTo(shape);
});
document.querySelectorAll(".plot").forEach(addKeys);
document.querySelectorAll(".zoom input").forEach(addZoom);
for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
