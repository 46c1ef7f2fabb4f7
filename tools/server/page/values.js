// Showing a value that is no picture: a table, a record, a histogram or a tensor.
import { html, svg } from "./base.js";

const MOST_ROWS = 200;
const OF_THE_FRAME = ["frame", "sink", "name", "time", "utc"];

function cellText(value) {
  if (typeof value !== "number" || Number.isInteger(value)) return String(value ?? "–");
  return Math.abs(value) < 100 ? String(Number(value.toPrecision(3))) : value.toFixed(0);
}

function table({ rows, overflow }) {
  if (!rows.length) return [html("p", { class: "quiet" }, "No rows in this frame.")];
  const line = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  const more = rows.length - MOST_ROWS;
  return [html("table", {}, line("th", Object.keys(rows[0])),
               ...rows.slice(0, MOST_ROWS).map((row) => line("td", Object.values(row).map(cellText)))),
          html("p", { class: "quiet" }, more > 0 ? `And ${more} more. ` : "", overflow ? "The table is full." : "")];
}

// Of 65536 levels it shows as many bits as the picture uses, summed into 256 bars.
function histogram(levels) {
  const highest = levels.findLastIndex((count) => count);
  const shift = Math.max(0, 24 - Math.clz32(Math.max(highest, 0)));
  const bins = Array(256).fill(0);
  for (let level = 0; level <= highest; level++) bins[level >> shift] += levels[level];
  const tallest = Math.max(1, ...bins);
  const steps = bins.map((count, level) => `V${100 - 100 * count / tallest}H${level + 1}`).join("");
  return svg("svg", { viewBox: "0 0 256 100", preserveAspectRatio: "none" }, svg("path", { d: `M0 100${steps}V100Z` }));
}

function record(value) {
  const fields = Object.entries(value).filter(([name]) => !OF_THE_FRAME.includes(name));
  return html("dl", {}, ...fields.map(([name, cell]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, cellText(cell)))));
}

export function showValue(place, value) {
  const isTable = Array.isArray(value.rows);
  place.className = isTable ? "rows" : "";
  if (isTable) place.replaceChildren(...table(value));
  else if (Array.isArray(value.bins)) place.replaceChildren(histogram(value.bins));
  else if (Array.isArray(value.first))
    place.replaceChildren(html("p", {}, `${value.tensor}, which starts ${value.first.map(cellText).join(", ")}`));
  else place.replaceChildren(record(value));
}

// `frame` is as in sketch.js.
export function boxesOf(value, frame) {
  const boxes = (Array.isArray(value.rows) ? value.rows : []).filter(
    (row) => [row.x, row.y, row.width, row.height].every(Number.isFinite));
  return boxes.slice(0, MOST_ROWS).flatMap((row) => {
    const [x, y] = frame.toPicture([row.x, row.y]);
    const [right, bottom] = frame.toPicture([row.x + row.width, row.y + row.height]);
    const caption = [row.label, row.id].filter((each) => each !== undefined).join(" ");
    return [svg("rect", { x, y, width: Math.abs(right - x), height: Math.abs(bottom - y) }),
            svg("text", { x, y: y - 4 * frame.dot(), "font-size": 13 * frame.dot() }, caption)];
  });
}
