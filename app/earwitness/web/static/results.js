// Moving among the results without leaving the page, because only this page still has the files that were tagged.

import { report, update } from "./calls.js";
import { mediaOf, mount } from "./score_timeline.js";

const home = location.pathname.replace(/\/tag$/, "");
const sent = new Map(); // for each job, its files
const files = new Map(); // for each result that was opened, its file
const opened = () => new URLSearchParams(location.search).get("prediction");
let onShow = opened();
let turn = new AbortController();

export const keepFiles = (job, batch) => sent.set(String(job), batch);

/** A vector has no sound, a file from a zip is not at hand, and two of one name cannot be told apart. */
export function open(address, job, name) {
  const namesakes = sent.get(String(job))?.filter(([other]) => other === name) ?? [];
  history.pushState(null, "", address);
  if (namesakes.length === 1) files.set(opened(), namesakes[0][1]);
  return follow();
}

/** Show what the address says. */
async function follow() {
  turn.abort();
  const { signal } = (turn = new AbortController());
  const [wanted, address] = [opened(), new URL(location)];
  const file = files.get(wanted);
  try {
    if (wanted === onShow) return await update(address, ["events", "results", "incomplete"], signal);
    const sample = file && (await mediaOf(home, "spectrogram", file, 0, 0.1));
    if (sample) address.searchParams.set("rate", sample.headers.get("Sample-Rate"));
    await update(address, ["result", "events", "results", "incomplete"], signal);
    onShow = wanted;
    document.querySelector("#result h2")?.focus();
    await mount(file);
  } catch (error) {
    if (!signal.aborted) report(document.getElementById("status"), error);
  }
}

document.addEventListener("click", (click) => {
  const link = click.target.closest("main a[href^='?']");
  if (!link || click.ctrlKey || click.metaKey || click.shiftKey) return;
  click.preventDefault();
  open(link.href, link.dataset.job, link.textContent);
});
document.addEventListener("submit", (event) => {
  if (!("within" in event.target.dataset)) return;
  event.preventDefault();
  open(`?${new URLSearchParams([...new FormData(event.target)].filter(([, value]) => value))}`);
});
addEventListener("popstate", follow);
mount().catch((error) => report(document.getElementById("status"), error));
