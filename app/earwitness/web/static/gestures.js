// What a mouse or fingers do on a timeline's tracks: pan, zoom, choose, draw, and drag an event or its edges.

import { clamp, depthOf, hertzAt, rounded } from "./axes.js";

const SLACK = 5; // pixels that a click may move
const LEAST_BAND = 0.06; // of the height. A flatter stroke draws no band

export function followGestures(view) {
  const pointers = new Map();
  let drag = null;

  function spot({ clientX, clientY }) {
    const { left, top, width, height } = view.picture.getBoundingClientRect();
    const share = (clientX - left) / width;
    return { share, time: rounded(clamp(view.start + share * view.length, view.first, view.last)), depth: (clientY - top) / height };
  }

  /** Return the edges that the drag would give. */
  function edges(now) {
    const { from, event, edge } = drag;
    const hertz = (depth) => hertzAt(depth, view.rate);
    if (!event) {
      const banded = view.rate && Math.abs(now.depth - from.depth) > LEAST_BAND;
      return ordered({ start: from.time, end: now.time, ...(banded && { low: hertz(from.depth), high: hertz(now.depth) }) });
    }
    const { start, end, low, high } = event;
    const shift = now.time - from.time;
    if (edge === "low" || edge === "high") return ordered({ start, end, low, high, [edge]: hertz(depthOf(event[edge], view.rate) + now.depth - from.depth) });
    if (edge) return ordered({ start, end, low, high, [edge]: clamp(event[edge] + shift, view.first, view.last) });
    const moved = clamp(shift, view.first - start, view.last - end);
    return ordered({ start: start + moved, end: end + moved, low, high });
  }

  /** No finer than a pixel can mean. */
  function ordered({ start, end, low, high }) {
    const decimals = clamp(Math.ceil(-Math.log10(view.length / view.width)), 2, 6);
    [start, end] = [start, end].map((time) => ([drag.event?.start, drag.event?.end].includes(time) ? time : Math.min(Number(time.toFixed(decimals)), view.last)));
    const band = low != null && high != null && { low: Math.min(low, high), high: Math.max(low, high) };
    return { start: Math.min(start, end), end: Math.max(start, end), ...band };
  }

  view.root.addEventListener("pointerdown", (press) => {
    if (press.button || !press.target.closest(".track")) return;
    view.root.setPointerCapture(press.pointerId);
    pointers.set(press.pointerId, spot(press).share);
    view.sketch = null;
    if (pointers.size > 1) return void (drag = { moved: true }); // a pinch
    const [pressed, onPicture, { edge }] = [press.target.closest("g")?.event, view.picture.contains(press.target), press.target.dataset];
    const draws = onPicture && view.onDraw && !edge && (view.drawing || press.shiftKey);
    const drags = onPicture && view.onChange && !draws && pressed && pressed === view.selected;
    drag = { from: spot(press), x: press.clientX, y: press.clientY, pressed, edge, edits: draws || drags, event: drags ? pressed : null };
  });

  view.root.addEventListener("pointermove", (move) => {
    if (!pointers.has(move.pointerId)) return;
    drag.moved ||= Math.hypot(move.clientX - drag.x, move.clientY - drag.y) > SLACK;
    if (!drag.moved) return;
    if (drag.edits) {
      view.sketch = { ...drag.event, ...edges(spot(move)) };
      return view.render();
    }
    // The times under the fingers stay under them.
    const before = [...pointers.values()];
    const after = [...pointers.set(move.pointerId, spot(move).share).values()];
    const apart = ([one, other]) => Math.max(Math.abs(one - other), 0.02);
    const length = before.length > 1 ? (view.length * apart(before)) / apart(after) : view.length;
    const start = view.start + before[0] * view.length - after[0] * length;
    view.show(start, start + length);
  });

  for (const type of ["pointerup", "pointercancel"]) {
    view.root.addEventListener(type, (release) => {
      if (!pointers.delete(release.pointerId)) return;
      const { sketch } = view;
      view.sketch = null;
      if (type === "pointerup" && sketch) {
        if (drag.event) view.onChange(drag.event, edges(spot(release)));
        else view.onDraw(edges(spot(release)));
      } else if (type === "pointerup" && !drag.moved) {
        view.cursor = drag.from.time;
        if (drag.pressed) view.onSelect?.(drag.pressed);
      }
      view.render();
    });
  }

  view.root.addEventListener("wheel", (turn) => {
    const sideways = turn.shiftKey || Math.abs(turn.deltaX) > Math.abs(turn.deltaY);
    // Over the lanes, the wheel still scrolls the page.
    if (!turn.target.closest(sideways || turn.ctrlKey ? ".track" : ".picture")) return;
    turn.preventDefault();
    const pixels = (sideways ? turn.deltaX || turn.deltaY : turn.deltaY) * (turn.deltaMode ? 30 : 1);
    if (sideways) view.pan(pixels / view.width);
    else view.zoom(Math.exp(clamp(pixels, -200, 200) / 300), spot(turn).time);
  }, { passive: false });
}
