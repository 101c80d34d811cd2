// One result's scores and events over time: a lane for each tag, under a timeline that zooms.

import { report, send } from "./calls.js";
import { formOf } from "./files.js";
import { overlap } from "./lanes.js";
import { Timeline } from "./timeline.js";

const [HEIGHT, EVENT_HEIGHT] = [32, 5]; // pixels
let view = null;

/** A span's picture or sound, of a file that only the browser has. */
export const mediaOf = (home, what, file, start, end) => send("POST", `${home}/${what}?start=${start}&end=${end}`, formOf("file", [[file.name, file]]));

/** Bring the markup of `tagging_result.html` to life, if there is any. `file` has the sound, unless it is stored. */
export async function mount(file = null) {
  view?.stop();
  view = null;
  const root = document.querySelector("#result .timeline");
  if (!root) return;
  const { home, id, duration, rate, lanes, stored } = JSON.parse(root.dataset.about);
  const { windows, events } = await (await send("GET", `/v1${home}/predictions/${id}`)).json();
  if (!root.isConnected) return;
  const edges = [0, ...windows.slice(1).map(({ start }, before) => (start + windows[before].end) / 2), duration]; // overlapping windows meet halfway
  const [byTag, tracks, held] = [Map.groupBy(events, ({ tag }) => tag), root.querySelectorAll("svg.track"), {}];

  async function fromFile(what, start, end) {
    URL.revokeObjectURL(held[what]);
    const reply = await mediaOf(home, what, file, start, end).catch((error) => report(document.getElementById("status"), error));
    return reply ? (held[what] = URL.createObjectURL(await reply.blob())) : "";
  }

  const own = (view = new Timeline(root, {
    last: duration, rate,
    media: stored ? (what, start, end) => `${home}/${what}?${new URLSearchParams({ ...stored, start, end })}` : fromFile,
    onSelect: (event) => (own.selected = event),
    onPlay: () => (root.querySelector("[data-do=play]").textContent = own.playing ? "Stop" : "Play"),
    onView() {
      const shown = windows.map(({ scores }, at) => ({ start: edges[at], end: edges[at + 1], scores })).filter((each) => overlap(each, own));
      lanes.forEach((tag, number) => {
        const [scores, marks] = tracks[number].children;
        scores.setAttribute("d", outline(own, shown, ({ scores }) => scores[tag] * (HEIGHT - EVENT_HEIGHT), HEIGHT - EVENT_HEIGHT));
        marks.setAttribute("d", outline(own, (byTag.get(tag) ?? []).filter((each) => overlap(each, own)), () => EVENT_HEIGHT, HEIGHT));
      });
    },
  }));
  own.events = rate ? events : [];
}

/** A bar for each span. Of those that begin in one pixel the highest stands, so that no peak is lost. */
function outline(view, spans, heightOf, floor) {
  const bars = new Map();
  for (const span of spans) {
    const left = Math.floor(view.x(span.start));
    const [right, height] = bars.get(left) ?? [left + 1, 0];
    bars.set(left, [Math.max(right, Math.floor(view.x(span.end))), Math.max(height, heightOf(span))]);
  }
  return [...bars].map(([left, [right, height]]) => `M${left} ${floor}v${-height.toFixed(1)}H${right}V${floor}z`).join("");
}

const actions = {
  play: () => view.play(),
  closer: () => view.zoom(1 / 2),
  further: () => view.zoom(2),
  whole: () => view.show(view.first, view.last),
  earlier: () => view.pan(-1 / 4),
  later: () => view.pan(1 / 4),
};

document.addEventListener("click", ({ target }) => {
  const { do: action, event } = target.closest("button")?.dataset ?? {};
  if (view && action) actions[action]();
  if (!view || !event) return;
  view.selected = JSON.parse(event);
  view.frame(view.selected);
  view.root.scrollIntoView({ block: "nearest" });
  view.stop();
  view.play(view.selected.start - 0.25, view.selected.end + 0.25);
});
