// Rows of marks under a timeline.

import { clock, shape } from "./axes.js";

const MOST_MARKS = 120; // in a lane. More become one outline
const [LETTER, HEIGHT] = [6.5, 24]; // pixels

export const overlap = (one, other) => one.start <= other.end && one.end >= other.start;

/** The stretches in which someone listened for a tag, or for any. */
export const heardFor = (lane, tag) => lane.heard.filter(({ asked }) => !tag || asked.includes(tag)).map(({ start, end }) => ({ start, end: end ?? Infinity }));

/** A lane has a `name`, its `marks`, and perhaps a `link`, a `note` and what was `heard`. Marks of `tag` stand out. */
export function drawLanes(holder, view, lanes, tag) {
  const names = JSON.stringify(lanes.map(({ name, note }) => [name, note]));
  // A finger that is on a track must not lose it.
  if (holder.names !== names) Object.assign(holder, { names }).replaceChildren(...lanes.flatMap(row));
  holder.querySelectorAll("svg").forEach((track, number) => track.replaceChildren(...contents(lanes[number], view, tag)));
}

function row({ name, link, note }) {
  const words = note ? `${name} (${note})` : name;
  const label = Object.assign(document.createElement(link ? "a" : "strong"), { className: "name", textContent: words, title: words }, link && { href: link });
  return [label, shape("svg", { class: "track", role: "group", "aria-label": name })];
}

function contents(lane, view, tag) {
  const across = ({ start, end }) => ({ x: view.x(start), width: Math.max(view.x(end) - view.x(start), 2) });
  const marks = lane.marks.filter((mark) => overlap(mark, view));
  const heard = (lane.heard ? heardFor(lane, tag) : [view]).filter(({ start, end }) => start < view.end && end > view.start);
  const outline = (spans, top) => spans.map(across).map(({ x, width }) => `M${x} ${top}h${width}V${HEIGHT - top}H${x}z`).join("");
  const parts = [shape("path", { class: "heard", d: outline(heard, 0) })];
  const chosen = view.sketch ?? view.selected;
  if (chosen) parts.push(shape("rect", { class: "column", ...across(chosen), height: HEIGHT }));
  if (lane.heard && !marks.length) {
    const listened = heardFor(lane).some(({ start, end }) => start < view.end && end > view.start);
    const words = heard.length ? "listened, and marked nothing" : listened ? `was not asked about ${tag}` : "did not listen";
    parts.push(shape("text", { x: 6, y: 16 }, words));
  }
  if (marks.length > MOST_MARKS) return [...parts, shape("path", { class: "mark", d: outline(marks.filter(({ kind }) => kind !== "unlikely" && kind !== "rejected"), 3) })];
  for (const { mark, level, levels } of stacked(marks)) {
    const [{ x, width }, tall] = [across(mark), (HEIGHT - 2) / levels];
    const band = mark.low == null ? "" : `, ${mark.low} to ${mark.high} Hz`;
    const words = `${mark.tag} ${mark.note ?? ""}`.trim();
    const bar = shape("g", { class: `bar ${mark.kind ?? ""} ${tag && mark.tag !== tag ? "other" : ""}` },
      shape("title", {}, `${words}, ${clock(mark.start)} to ${clock(mark.end)}${band}`),
      shape("rect", { x, width, y: 1.5 + level * tall, height: tall - 1, rx: 2 }));
    const room = Math.floor((x + width - Math.max(x, 0) - 6) / LETTER);
    if (levels < 3 && room > 2) bar.append(shape("text", { x: Math.max(x, 0) + 4, y: 4.5 + (level + 0.5) * tall }, words.slice(0, room)));
    parts.push(Object.assign(bar, { event: mark }));
  }
  return parts;
}

/** Marks that overlap share the lane's height. */
function stacked(marks) {
  let [ends, group] = [[], []];
  return marks.toSorted((a, b) => a.start - b.start).map((mark) => {
    if (ends.every((end) => end <= mark.start)) [ends, group] = [[], []];
    const free = ends.findIndex((end) => end <= mark.start);
    const placed = { mark, level: free < 0 ? ends.length : free };
    ends[placed.level] = mark.end;
    group.push(placed);
    for (const each of group) each.levels = ends.length;
    return placed;
  });
}
