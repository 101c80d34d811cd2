// Reviewing events: choose one, look at who marked it, and rule on it.

import { clamp, clock, rounded } from "./axes.js";
import { report, send, update } from "./calls.js";
import { bare, go, inTurn, newest, rule, undo } from "./event_rulings.js";
import { drawLanes, heardFor, overlap } from "./lanes.js";
import { Timeline } from "./timeline.js";

const part = (id) => document.getElementById(id);
const { api, home } = part("events").dataset;
const { clip, run, first, last, audio, question, span, here, onward, annotators } = JSON.parse(part("events").dataset.case);
const form = part("edges"); // a read-only key has none
const address = (path, query) => `${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value != null))}`;
const same = (one, other) => one && other && one.tag === other.tag && one.start === other.start && one.end === other.end;
let [found, loaded, loading, people] = [{ lanes: [], rulings: [], events: [] }, null, null, []];
let [consensus, gold] = [[], []];
// What the chosen event was before it was dragged, and the ruling that says so. A further drag replaces that ruling.
let edit = {};

const view = new Timeline(part("timeline"), {
  first, last, rate: audio?.rate,
  media: (what, start, end) => address(`${home}/${what}`, { clip: audio.clip, start: rounded(start - first), end: rounded(end - first), v: audio.version }),
  onView() {
    if (!loaded || view.start < loaded.start || view.end > loaded.end) loading ??= load().catch((error) => report(part("status"), error)).finally(() => (loading = null));
    show();
  },
  onSelect: (event) => same(event, view.selected) || choose(event),
  ...(form && { onDraw: add, onChange: change }),
});

async function load() {
  const wanted = { start: Math.max(view.start - view.length, 0), end: view.end + view.length };
  found = await (await send("GET", address(`${api}/lanes`, { clip, consensus: run, ...wanted }))).json();
  const ruled = found.rulings.filter((mark) => mark.present || !found.rulings.some((other) => other.present && other.ruling === mark.ruling));
  const timed = found.lanes.find((lane) => lane.annotator === null)?.marks ?? [];
  consensus = found.events.map((each) => ({ ...each, note: `${Math.round(100 * each.probability)}%`, kind: each.probability < 0.5 ? "unlikely" : "" }));
  gold = [...timed, ...ruled].map((each) => (each.present === false ? { ...each, kind: "rejected", note: "rejected" } : { ...each, kind: "gold" }));
  people = found.lanes.filter((lane) => lane.annotator !== null)
    .map((lane) => ({ ...lane, name: lane.annotator, note: lane.excluded && "left out", link: address(`${home}/annotator`, { name: lane.annotator }) }))
    .sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  loaded = wanted;
  setTimeout(refresh); // once `loading` is over, as the view may have moved on
}

/** The events that stand, or are yet to be ruled on. */
function candidates() {
  const open = consensus.filter((each) => ![...found.rulings, ...gold].some((ruled) => same(ruled, each)));
  return [...open, ...gold.filter((each) => each.kind === "gold")].sort((a, b) => a.start - b.start || a.end - b.end || a.tag.localeCompare(b.tag));
}

function refresh() {
  view.events = candidates().filter((each) => !same(each, view.selected) && each.kind !== "unlikely");
  view.render();
}

function show() {
  const event = view.selected;
  drawLanes(part("verdict-lanes"), view, [{ name: "Consensus", marks: consensus }, { name: "Gold", marks: gold }], event?.tag);
  drawLanes(part("annotator-lanes"), view, people, event?.tag);
  const absent = annotators - people.length;
  part("absent").textContent = loaded && absent > 0 ? `${absent} ${people.length ? "other " : ""}annotator${absent > 1 ? "s" : ""} gave no timed answer on this stretch.` : "";
  part("question").textContent = event ? `${event.tag}, ${clock(event.start)} to ${clock(event.end)}` : "Choose an event";
  part("evidence").textContent = event && loaded ? evidence(event) : "";
  for (const button of document.querySelectorAll("[data-needs-event]")) button.disabled = !event;
  if (!form) return;
  part("draw").ariaPressed = view.drawing;
  part("undo").disabled = !newest();
  part("last").textContent = newest()?.words ?? "";
}

function evidence(event) {
  const listeners = people.filter((lane) => heardFor(lane, event.tag).some((stretch) => overlap(stretch, event)));
  const markers = listeners.filter((lane) => lane.marks.some((mark) => mark.tag === event.tag && overlap(mark, event)));
  const [chance, verdict] = [consensus, gold].map((marks) => marks.find((each) => same(each, event)));
  return [`Marked by ${markers.length} of the ${listeners.length} who listened.`, chance && `${chance.note} likely.`,
    verdict && (verdict.kind === "gold" ? "It is gold." : "It was rejected.")].filter(Boolean).join(" ");
}

function choose(event, editing = { original: event }) {
  [view.selected, edit] = [event, editing];
  for (const name of event && form ? ["tag", "start", "end", "low", "high"] : []) form.elements[name].value = event[name] ?? "";
  refresh();
}

/** Rule that the chosen event is as it now stands, or that it is not there. */
function save(present, leave = false) {
  const [event, editing] = [view.selected, edit];
  const { original } = editing;
  const isOther = original && JSON.stringify(bare(original)) !== JSON.stringify(bare(event));
  const body = present ? { event: bare(event), rejected: isOther ? bare(original) : null } : { rejected: original && bare(original) };
  const verb = !present ? "rejected" : !original ? "added" : isOther ? "changed" : "accepted";
  const isQuestion = same(original, question);
  const memory = { words: `You ${verb} ${event.tag} at ${clock(event.start)} in ${clip}.`, address: here, original };
  report(part("status"));
  inTurn(async () => {
    if (body.event || body.rejected) editing.ruling = await rule({ clip, ...body }, memory, editing.ruling);
    else if (editing.ruling) await undo(editing.ruling); // it was only just drawn
    editing.stored = present ? event : original;
    if (leave && isQuestion && onward) await go(onward);
    if (!present && edit === editing) choose(original);
    await Promise.all([load(), update(location.href, ["progress", "freshness", "latest"])]);
  }, () => edit === editing && choose(editing.stored ?? original, editing));
}

function change(event, edges) {
  choose({ tag: event.tag, ...edges, kind: "gold" }, edit);
  save(true);
}

function add(edges) {
  view.drawing = false;
  choose({ ...edges, tag: form.elements.tag.value, kind: "gold" }, { original: null });
  save(true);
}

function nudge(edge, sign) {
  const event = bare(view.selected);
  const [least, most] = edge === "start" ? [first, event.end] : [event.start, last];
  change(event, { ...event, [edge]: rounded(clamp(event[edge] + sign * Number((view.length / 200).toPrecision(1)), least, most)) });
}

/** Go to the next event in time, wherever in the recording it is. */
async function step(sign) {
  for (const isWhole of [false, true]) {
    if (isWhole) consensus = (await (await send("GET", address(`${api}/lanes`, { clip, consensus: run, start: first, end: last }))).json()).events;
    const all = sign > 0 ? candidates() : candidates().reverse();
    const place = all.findIndex((each) => same(each, view.selected));
    const next = place < 0 ? all.find((each) => sign * (each.start - (view.selected?.start ?? (sign > 0 ? view.start : view.end))) >= 0) : all[place + 1];
    if (isWhole) loaded = null;
    if (!next) continue;
    choose(next);
    return view.frame(next);
  }
  refresh();
}

const zoom = (factor) => view.zoom(factor, view.selected && overlap(view.selected, view) ? (view.selected.start + view.selected.end) / 2 : undefined);
const actions = {
  accept: () => save(true, true),
  reject: () => save(false, true),
  skip: () => inTurn(() => go(onward)),
  undo: () => inTurn(async () => {
    const ruling = newest();
    if (!ruling) return;
    await undo(ruling.id);
    if (ruling.address !== here) await go(ruling.address);
    choose(ruling.original);
    if (ruling.original && !overlap(ruling.original, view)) view.frame(ruling.original);
    await Promise.all([load(), update(location.href, ["progress", "freshness", "latest"])]);
  }),
  draw() {
    view.drawing = !view.drawing;
    view.render();
  },
  play: () => (view.selected ? view.play(view.selected.start - 0.25, view.selected.end + 0.25) : view.play()),
  listen: () => view.play(),
  closer: () => zoom(1 / 2),
  further: () => zoom(2),
  whole: () => view.show(first, last),
  frame: () => view.frame(view.selected),
  earlier: () => view.pan(-1 / 4),
  later: () => view.pan(1 / 4),
  previous: () => inTurn(() => step(-1)),
  next: () => inTurn(() => step(1)),
};
const NUDGES = { q: ["start", -1], w: ["start", 1], e: ["end", -1], r: ["end", 1] };

document.addEventListener("click", ({ target }) => actions[target.closest("[data-do]")?.dataset.do]?.());
document.addEventListener("keydown", (press) => {
  const key = press.key === "=" ? "+" : press.key.toLowerCase();
  if (press.ctrlKey || press.metaKey || press.altKey || press.target.matches("[type=search], summary")) return;
  if (press.target.matches("input, select") && !/^[a-z ]$/.test(key)) return; // a field needs its digits and arrows
  const button = document.querySelector(`[data-shortcut="${CSS.escape(key)}"]`);
  const tag = key === "t" ? form?.elements.tag.options[(form.elements.tag.selectedIndex + 1) % form.elements.tag.length] : /^[1-9]$/.test(key) && form?.elements.tag.options[key - 1];
  if (press.target.matches("input") && (button || tag)) press.target.blur(); // which saves what was typed
  if (button) {
    if (!press.repeat || button.closest(".zooming")) button.click();
  } else if (tag) {
    tag.selected = true;
    form.dispatchEvent(new Event("change"));
  } else if (form && view.selected && NUDGES[key]) nudge(...NUDGES[key]);
  else if (key === "enter" && view.drawing) add({ start: rounded(view.start + 0.4 * view.length), end: rounded(view.start + 0.6 * view.length) });
  else if (key === "escape") {
    view.drawing = false;
    choose(null);
  } else return;
  press.preventDefault();
});
form?.addEventListener("submit", (event) => event.preventDefault());
form?.addEventListener("change", () => {
  // While drawing, the tag is that of the next event.
  if (!view.selected || view.drawing || !form.reportValidity()) return;
  const [start, end, low, high] = ["start", "end", "low", "high"].map((name) => (form.elements[name].value ? Number(form.elements[name].value) : null));
  if ((low === null) !== (high === null)) return report(part("status"), new Error("A band is saved once it has both a low and a high."));
  change({ tag: form.elements.tag.value }, { start, end, low, high });
});

history.replaceState(null, "", here); // so that Back and Reload return to this event
if (question) view.frame(question);
else view.show(...span);
choose(question);
