// A spectrogram that zooms and plays, with events on it. `figures.timeline` is its markup.

import { clamp, depthOf, rounded, shape, timeTicks } from "./axes.js";
import { followGestures } from "./gestures.js";

const SHORTEST = 0.005; // seconds in view
const MOST_SAMPLES = 48_000 * 600; // the service decodes all that is drawn or played
const MOST_BOXES = 300;
const GRIP = 14; // pixels

/**
 * `media(what, start, end)` gives the address of a span's "sound" or "spectrogram", perhaps later. Without `rate` there is no audio.
 * An event is `{start, end, tag, low?, high?}`, and `kind` is its class. The owner keeps the events, and hears of:
 * `onView()`, `onPlay()`, `onSelect(event)`, `onDraw(span)` and `onChange(event, span)`, where a span is an event's edges.
 */
export class Timeline {
  events = [];
  selected = null;
  drawing = false; // a drag then draws, as it always does with Shift. Otherwise it pans
  sketch = null; // what is being dragged
  cursor = null;
  #audio = new Audio();
  #played = [0, 0];
  #pictured = null;
  #loading = false;

  constructor(root, { first = 0, last, rate, media, ...listeners }) {
    Object.assign(this, { root, first, last, rate, media, start: first, end: last }, listeners);
    [this.picture, this.overlay] = [root.querySelector(".picture"), root.querySelector(".picture svg")];
    this.playhead = shape("rect", { class: "playhead", width: 2, height: "100%" });
    this.#audio.onplay = this.#audio.onpause = () => {
      this.#followSound();
      this.onPlay?.();
    };
    this.#audio.onerror = () => this.#note("The sound could not be loaded.");
    followGestures(this);
    new ResizeObserver(() => this.render()).observe(this.picture);
  }

  get length() { return this.end - this.start; }
  get playing() { return !this.#audio.paused; }
  /** It goes by the share that has been played, because the sound may be slowed down. */
  get time() {
    const [start, end] = this.#played;
    return this.playing ? start + (end - start) * (this.#audio.currentTime / this.#audio.duration || 0) : this.cursor;
  }
  /** In pixels from the left of any track. */
  x(time) { return clamp(((time - this.start) / this.length) * this.width, -50, this.width + 50); }

  show(start, end) {
    const length = Math.min(Math.max(end - start, SHORTEST), this.last - this.first);
    this.start = clamp((start + end - length) / 2, this.first, this.last - length);
    this.end = this.start + length;
    this.render();
  }

  /** Show an event with some of its surroundings. */
  frame({ start, end }) {
    const margin = end > start ? Math.max(2 * (end - start), Math.min(2, 20 * (end - start))) : 2;
    this.show(start - margin, end + margin);
  }

  zoom(factor, around = (this.start + this.end) / 2) {
    factor = Math.max(factor, SHORTEST / this.length);
    this.show(around - (around - this.start) * factor, around + (this.end - around) * factor);
  }

  pan(share) { this.show(this.start + share * this.length, this.end + share * this.length); }

  /** Play a span, by default from the last click to the end of the view. If it is playing, stop. */
  async play(start = this.cursor > this.start && this.cursor < this.end ? this.cursor : this.start, end = this.end) {
    if (this.playing || !this.rate) return this.#audio.pause();
    this.#played = [Math.max(start, this.first), Math.min(end, this.last, start + MOST_SAMPLES / this.rate)].map((time) => rounded(time));
    this.#audio.src = await this.media("sound", ...this.#played);
    this.#audio.play().catch(() => {}); // stopped before it began, or `onerror` tells
  }

  stop() { this.#audio.pause(); }

  /** Call after changing `events`, `selected` or `drawing`. */
  render() {
    ({ clientWidth: this.width, clientHeight: this.height } = this.picture);
    this.root.classList.toggle("drawing", this.drawing);
    const ticks = timeTicks(this.start, this.end, Math.max(this.width / 85, 4)).filter(([time]) => this.x(time) < this.width - 20);
    this.root.querySelector(".times").replaceChildren(...ticks.flatMap(([time, label]) => [
      shape("line", { class: "axis", x1: this.x(time), x2: this.x(time), y2: 5 }),
      shape("text", { x: this.x(time), y: 18, "text-anchor": "middle" }, label),
    ]));
    const others = this.events.filter((each) => each !== this.selected && each.start <= this.end && each.end >= this.start);
    const chosen = this.sketch ?? this.selected;
    this.overlay.replaceChildren(
      ...(others.length > MOST_BOXES ? [] : others).sort((a, b) => b.end - b.start - (a.end - a.start)).map((each) => this.#box(each)),
      ...(chosen ? [this.#box(chosen, true)] : []),
      this.playhead,
    );
    this.#placePlayhead();
    this.#placePicture();
    this.onView?.();
  }

  #box(event, isChosen = false) {
    const banded = this.rate && event.low != null && event.high != null;
    const [y, bottom] = banded ? [event.high, event.low].map((hertz) => depthOf(hertz, this.rate) * this.height) : [1, this.height - 1];
    const [x, width, height] = [this.x(event.start), Math.max(this.x(event.end) - this.x(event.start), 2), Math.max(bottom - y, 2)];
    const box = shape("g", { class: `box ${event.kind ?? ""} ${isChosen ? "chosen" : ""}` }, shape("rect", { x, y, width, height }));
    if (isChosen || width > 40) box.append(shape("text", { x: Math.max(x, 0) + 4, y: y > 16 ? y - 4 : y + 14 }, event.tag ?? ""));
    if (isChosen && this.onChange) {
      // Grips lie mostly outside, so that a small box can still be moved.
      const grips = { start: [x - GRIP + 3, y, GRIP, height], end: [x + width - 3, y, GRIP, height] };
      if (banded) Object.assign(grips, { high: [x, y - GRIP + 3, width, GRIP], low: [x, bottom - 3, width, GRIP] });
      for (const [edge, [x, y, width, height]] of Object.entries(grips)) box.append(shape("rect", { "data-edge": edge, x, y, width, height }));
      for (const cx of [x, x + width]) box.append(shape("circle", { cx, cy: y + height / 2, r: 4 }));
    }
    return Object.assign(box, { event });
  }

  /** A little more than the view, because a picture's cut ends look like clicks. */
  get #wanted() {
    const length = Math.min(this.length, MOST_SAMPLES / this.rate);
    return [this.start - length / 20, this.start + length * 1.05].map((time) => rounded(clamp(time, this.first, this.last)));
  }

  /** The last picture is stretched until the next has come, and only one is asked for at a time. */
  #placePicture() {
    const image = this.picture.querySelector("img");
    const [start, end] = this.#pictured ?? [0, 0];
    const [left, width] = [start - this.start, end - start].map((time) => `${(100 * time) / this.length}%`);
    Object.assign(image.style, { left, width, display: end - start < 200 * this.length ? "" : "none" });
    if (!this.rate) return;
    if (this.length * this.rate > MOST_SAMPLES) return this.#note("Zoom in to see the spectrogram.");
    if (this.#loading || String(this.#wanted) === String(this.#pictured)) return;
    this.#loading = true;
    this.#note("");
    setTimeout(async () => {
      const span = this.#wanted;
      const fresh = Object.assign(new Image(), { alt: image.alt, draggable: false, src: await this.media("spectrogram", ...span) });
      const loaded = await fresh.decode().then(() => true, () => false);
      this.#loading = false;
      if (!loaded) return this.#note("The spectrogram could not be loaded. Move or zoom to try again.");
      image.replaceWith(fresh);
      this.#pictured = span;
      this.#placePicture();
    }, this.#pictured ? 120 : 0);
  }

  #note(words) { this.picture.querySelector("p").textContent = words; }

  #followSound() {
    this.root.toggleAttribute("data-playing", this.playing);
    this.#placePlayhead();
    if (this.playing) requestAnimationFrame(() => this.#followSound());
  }

  #placePlayhead() {
    this.playhead.setAttribute("x", this.time === null ? -9 : this.x(this.time));
  }
}
