// The clips that a link's holder has been given, loaded ahead and played from memory.

import { shape } from "./axes.js";
import { call } from "./link.js";
import { Timeline } from "./timeline.js";

const HEADER = 44; // bytes, of the 16-bit mono WAV that the service sends
const loaded = new Map();
const addresses = [];

function addressOf(blob) {
  if (addresses.push(URL.createObjectURL(blob)) > 30) URL.revokeObjectURL(addresses.shift());
  return addresses.at(-1);
}

/** Load these clips, and forget all others. */
export function hold(clips) {
  for (const id of loaded.keys()) if (!clips.some((clip) => clip.id === id)) loaded.delete(id);
  for (const { id } of clips.filter(({ id }) => !loaded.has(id))) {
    const both = Promise.all(["sound", "spectrogram"].map((what) => call("GET", `clips/${id}/${what}`)));
    loaded.set(id, both.then(async ([sound, picture]) => ({ sound, picture, header: await sound.slice(0, HEADER).arrayBuffer() })).catch(() => null));
  }
}

function cut({ sound, header }, rate, start, end) {
  const samples = sound.slice(...[start, end].map((time) => HEADER + 2 * Math.round(time * rate)));
  const sizes = new DataView(header.slice());
  sizes.setUint32(4, samples.size + HEADER - 8, true);
  sizes.setUint32(HEADER - 4, samples.size, true);
  return new Blob([sizes, samples], { type: "audio/wav" });
}

/** Give a function that shows a held clip in `holder`, once it has loaded. Null if it cannot be had. */
export async function ready({ id, duration }, task) {
  const media = await loaded.get(id);
  if (!media) return loaded.delete(id) && null;
  return (holder, listeners) => {
    holder.replaceChildren(document.getElementById("timeline").content.cloneNode(true));
    holder.querySelector(".frequencies").append(...task.frequencies.map(([depth, words]) => shape("text", { x: "100%", y: `${100 * depth}%`, dx: -6, dy: 4, "text-anchor": "end" }, words)));
    const picture = async (start, end) => (end - start > 0.999 * duration ? media.picture : call("GET", `clips/${id}/spectrogram?start=${start}&end=${end}`).catch(() => new Blob()));
    return new Timeline(holder.firstElementChild, {
      last: duration, rate: task.sample_rate, ...listeners,
      media: (what, start, end) => (what === "sound" ? addressOf(cut(media, task.sample_rate, start, end)) : picture(start, end).then(addressOf)),
    });
  };
}

const example = new Audio();
const examples = new Map();
export const stopExample = () => example.pause();

export async function playExample(id) {
  if (!examples.has(id)) examples.set(id, URL.createObjectURL(await call("GET", `examples/${id}`)));
  if (example.src === examples.get(id) && !example.paused) return stopExample();
  example.src = examples.get(id);
  example.play().catch(() => {}); // stopped before it began
}
