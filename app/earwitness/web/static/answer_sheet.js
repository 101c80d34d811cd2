// One clip's answer in the making: its player, and the tags or events that have been chosen.

import { playExample, stopExample } from "./answer_player.js";
import { listEvents, TagPicker } from "./answer_tags.js";
import { kept, listeners } from "./link.js";

const part = (id) => document.getElementById(id);
let [task, id, view, events, began, marking] = [];
let [seconds, locked] = [0, true];

const picker = new TagPicker((name) => {
  const others = picker.chosen.filter((other) => other !== name);
  picker.chosen = task.single || task.timed ? [name] : others.length < picker.chosen.length ? others : [...others, name];
  if (view?.selected && view.selected !== fresh) view.selected.tag = name;
  else if (view) view.selected = null;
  changed();
}, (example) => {
  view?.stop();
  playExample(example).catch((error) => listeners.onTrouble(error.message));
});
let fresh = null; // the event just drawn. Choosing a tag then is for the next one, and does not rename it

/** Show a clip, with what had been chosen for it. `show` is null if it has no sound. */
export function open(newTask, clip, show, draft) {
  close();
  [task, id, events, seconds, marking] = [newTask, clip.id, draft?.events ?? [], draft?.seconds ?? 0, null];
  [began, locked] = [performance.now(), false];
  const names = task.tags.map(({ name }) => name);
  const pen = picker.chosen.filter((name) => names.includes(name)).concat(names).slice(0, 1);
  picker.reset(task.tags, task.timed ? pen : (draft?.tags ?? []).filter((name) => names.includes(name)));
  part("player").textContent = "This clip could not be loaded. Reload the page, or choose “Can’t tell”.";
  view = show?.(part("player"), { onPlay, ...(task.timed && { onDraw, onChange, onSelect }) });
  for (const name of ["draw", "mark", "drawing", "drawing-keys"]) part(name).hidden = !task.timed;
  changed();
  if (part("autoplay").checked && navigator.userActivation?.hasBeenActive) view?.play();
}

export function close() {
  view?.stop();
  stopExample();
  locked = true;
}

const isEmpty = () => !(task.timed ? events : picker.chosen).length;
const spent = () => Math.round(1000 * seconds + (document.hidden ? 0 : performance.now() - began)) / 1000;
export const offered = () => task.tags.map(({ name }) => name);
export const content = () => ({ ...(task.timed ? { events } : { tags: picker.chosen }), seconds: spent() });

/** Draw the true events beside those that were given. */
export function reveal(truth) {
  if (!view) return;
  Object.assign(view, { events: [...events, ...truth.map((event) => ({ ...event, kind: "gold" }))], selected: null, drawing: false }).render();
}

function changed() {
  if (locked) return;
  if (view) Object.assign(view, { events, drawing: task.timed && part("draw").ariaPressed === "true" }).render();
  picker.render();
  listEvents(part("events"), events, view?.selected, onSelect, remove);
  part("mark").textContent = marking === null ? "Mark from here" : "Mark to here";
  part("send").disabled = !view || isEmpty();
  part("nothing").disabled = !view || !isEmpty();
  kept({ draft: { id, ...content() } });
}

function onPlay() {
  part("play").textContent = view?.playing ? "Stop" : "Play";
  if (view?.playing) stopExample();
}

function onDraw(span) {
  if (locked) return;
  events.push((view.selected = fresh = { ...span, tag: picker.chosen[0] }));
  changed();
}

function onChange(event, span) {
  if (!locked) Object.assign(event, span);
  changed();
}

function onSelect(event) {
  [view.selected, picker.chosen, fresh] = [event, [event.tag], null];
  changed();
}

function remove(event) {
  if (locked || !event) return;
  [events, view.selected] = [events.filter((other) => other !== event), null];
  changed();
}

part("play").onclick = () => view?.play();
part("closer").onclick = () => view?.zoom(0.5);
part("further").onclick = () => view?.zoom(2);
part("draw").onclick = ({ currentTarget: button }) => {
  button.ariaPressed = button.ariaPressed !== "true";
  changed();
};
part("mark").onclick = () => {
  if (!view) return;
  const [from, now] = [marking, Math.min(view.time ?? 0, view.last)];
  marking = from === null ? now : null;
  if (from === null) changed();
  else onDraw({ start: Math.min(from, now), end: Math.max(from, now) });
};
part("autoplay").checked = kept().autoplay ?? true;
part("autoplay").onchange = ({ target }) => kept({ autoplay: target.checked });

// Time in another tab is not time spent.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) seconds += (performance.now() - began) / 1000;
  began = performance.now();
  changed();
});

document.addEventListener("keydown", (event) => {
  if (!view || event.target.matches("input[type=search]")) return;
  if (["Delete", "Backspace"].includes(event.key)) remove(view.selected);
  const step = { ArrowLeft: -0.05, ArrowRight: 0.05 }[event.key];
  if (!step) return;
  view.cursor = Math.min(Math.max((view.time ?? view.start) + step * view.length, 0), view.last);
  view.stop();
  view.pan(view.cursor < view.start || view.cursor > view.end ? 10 * step : 0);
});
