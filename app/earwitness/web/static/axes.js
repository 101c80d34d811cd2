// Where times and frequencies lie, and what they are called.

const BEND = 16; // as the service draws a spectrogram: linear near the bottom, and logarithmic above
const STEPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const rounded = (seconds) => Number(seconds.toFixed(6));

/** A frequency's distance from the picture's top, as a share of its height. */
export const depthOf = (hertz, rate) => clamp(1 - Math.log1p((BEND * hertz) / (rate / 2)) / Math.log1p(BEND), 0, 1);
export const hertzAt = (depth, rate) => Math.round(((rate / 2) * Math.expm1((1 - clamp(depth, 0, 1)) * Math.log1p(BEND))) / BEND);

/** As 1:02:03.45, or 2:03.45 in the first hour. */
export function clock(time, decimals = 2) {
  const units = Math.round(time * 10 ** decimals);
  const minutes = Math.floor(units / 10 ** decimals / 60);
  const seconds = (units / 10 ** decimals - 60 * minutes).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return minutes < 60 ? `${minutes}:${seconds}` : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${seconds}`;
}

/** Up to `most` round times, each with its label. */
export function timeTicks(start, end, most) {
  const step = STEPS.find((each) => (end - start) / each <= most) ?? (end - start) / most;
  const [first, decimals] = [Math.ceil(start / step), Math.max(0, Math.ceil(-Math.log10(step) - 1e-9))];
  const times = Array.from({ length: Math.floor(end / step) - first + 1 }, (_, number) => (first + number) * step);
  return times.map((time) => [time, clock(time, decimals)]);
}

/** Make an SVG element. Text stays text. */
export function shape(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}
