// Rulings on events are sent in order, and this tab remembers them so that they can be undone from later pages.

import { guardLeaving, report, send } from "./calls.js";

const { api } = document.getElementById("events").dataset;
const made = JSON.parse(sessionStorage[api] ?? "[]");
let [queue, waiting] = [Promise.resolve(), 0];

export const newest = () => made.at(-1);
export const bare = ({ start, end, tag, low, high }) => ({ start, end, tag, ...(low != null && high != null && { low, high }) });

/** Run after all that was asked before. If it fails, say why and call `failed`. */
export function inTurn(work, failed) {
  waiting += 1;
  queue = queue.then(work).catch((error) => {
    report(document.getElementById("status"), error);
    failed?.();
  }).finally(() => (waiting -= 1));
}

/** Leave once all is stored. */
export function go(address) {
  guard.off = true;
  location.assign(address);
  return new Promise(() => {}); // so that no key acts twice
}
const guard = { off: false };
guardLeaving(() => !guard.off && waiting > 0 && "You left while a ruling was being sent. Check that it arrived.");

/** `memory` has the `words` and the `address` for undoing it. Return its id. */
export async function rule(body, memory, replaced) {
  const { id } = await (await send("POST", `${api}/event-rulings`, body)).json();
  if (newest()?.id !== id) made.push({ id, ...memory });
  if (replaced && replaced !== id) await undo(replaced);
  sessionStorage[api] = JSON.stringify(made.slice(-100));
  return id;
}

export async function undo(id) {
  await send("DELETE", `${api}/event-rulings/${id}`).catch((error) => {
    if (error.status !== 404) throw error; // or someone else has undone it
  });
  made.splice(0, made.length, ...made.filter((each) => each.id !== id));
  sessionStorage[api] = JSON.stringify(made);
}
