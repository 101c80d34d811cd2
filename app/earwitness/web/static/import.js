// Each file of annotations gets a dry run, and waits to be confirmed. The others wait their turn.

import { finished, guardLeaving, report, send, update } from "./calls.js";
import { addLine, onFiles, smallButton } from "./files.js";
import { forgetColumns, openColumns, showColumns } from "./import_columns.js";
import { withFoldersZipped } from "./zipping.js";

const element = (id) => document.getElementById(id);
const options = element("options");
const status = element("file-status");
const outcomes = [];
let waiting = []; // the first is the one on show
let storing = false;
let checked; // the options of the latest dry run
let turn = new AbortController();

const fieldOf = (name) => options.querySelector(`.fields [name="${CSS.escape(name)}"]`);

/** The service names an option as the API does. Here it goes by its label. */
function labelOf(name) {
  const label = fieldOf(name)?.labels[0].firstChild.textContent;
  return label && `“${label.replace(/\(.*/, "").trim()}”`;
}

const chosen = () => JSON.stringify([...new FormData(options)].map(([name, value]) => [name, value.name ?? value]));

function request(file, dryRun) {
  const form = new FormData();
  for (const { name, type, value, checked, files, dataset: { separator } } of options.querySelectorAll("[name]")) {
    if (type === "checkbox" && !checked) continue;
    for (const given of files ?? (separator ? value.split(new RegExp(separator)).map((part) => part.trim()) : [value])) {
      if (files || given.trim()) form.append(name, given);
    }
  }
  form.append("dry_run", dryRun);
  form.append("file", file);
  return form;
}

function listFiles() {
  const list = element("files");
  list.replaceChildren();
  if (outcomes.length + waiting.length < 2) return;
  for (const outcome of outcomes) addLine(list, outcome);
  for (const [place, [name]] of waiting.entries()) {
    if (place) addLine(list, `${name}: waiting`);
    else if (storing) addLine(list, `${name}: being imported`);
    else addLine(list, `${name}: not imported yet`, smallButton("Skip this file", skip));
  }
}

/** Whatever was under way is for another file, or other options. */
function beginTurn() {
  turn.abort();
  turn = new AbortController();
  element("report").replaceChildren();
  report(status);
  listFiles();
  return turn.signal;
}

async function importFirst(dryRun) {
  if (storing || !waiting.length) return;
  options.inert = storing = !dryRun;
  checked = chosen();
  const signal = beginTurn();
  const [[name, file]] = waiting;
  const label = `${dryRun ? "Checking" : "Importing"} ${name}`;
  const previewed = showColumns(file);
  let job;
  try {
    report(status, `${label}…`, {});
    job = await (await send("POST", `${options.dataset.api}/imports`, request(file, dryRun))).json();
    job = await finished(job, status, label, signal);
    await update(`?job=${job.id}`, ["report", "matches"], signal);
    for (const code of element("report").querySelectorAll("code")) code.replaceWith(labelOf(code.textContent) ?? code);
    report(status, name);
    const heading = element("report").querySelector("h3");
    if (document.activeElement.matches("#options input")) heading.scrollIntoView({ block: "nearest" }); // still typing
    else heading.focus();
  } catch (error) {
    await previewed;
    // A dry run that nobody waits for would hold up the next.
    if (signal.aborted) return job && send("POST", `/v1/jobs/${job.id}/cancel`).catch(() => {});
    const message = error.message.replace(/`(\w+)`/g, (written, option) => labelOf(option) ?? written);
    report(status, new Error(`${name}: ${message}`));
    // Open what has the options that the message names.
    const named = [...error.message.matchAll(/`(\w+)`/g)].map(([, option]) => option).filter(fieldOf);
    if (named.length) element("reading").open = true;
    const hasColumns = named.some((option) => /_columns?$/.test(option)) && openColumns();
    if (hasColumns && !options.contains(document.activeElement)) element("columns").scrollIntoView();
    status.scrollIntoView({ block: "nearest" });
  }
  if (dryRun) return;
  options.inert = storing = false;
  if (job?.status === "succeeded") moveOn("imported");
  else listFiles();
}

function moveOn(outcome) {
  outcomes.push(`${waiting.shift()[0]}: ${outcome}`);
  options.reset(); // the next file has other columns, and must not overwrite votes unasked
  element("reading").open = false;
  forgetColumns();
  listFiles();
  importFirst(true);
}

function skip() {
  beginTurn();
  moveOn("skipped");
}

onFiles(element("file-zone"), async (dropped) => {
  const files = await withFoldersZipped(dropped).catch((error) => report(status, error));
  if (!files) return;
  const current = waiting.splice(0, storing ? 1 : 0);
  const isCorrected = ([name]) => files.some(([other]) => other === name);
  for (const [name] of waiting.filter(isCorrected)) outcomes.push(`${name}: replaced by the file that you dropped later`);
  waiting = [...current, ...files, ...waiting.filter((pair) => !isCorrected(pair))];
  listFiles();
  importFirst(true);
});
// A field also reports a change when it is left, which must not take Confirm from under the click.
options.addEventListener("change", ({ target }) => (target.files || chosen() !== checked) && importFirst(true));
options.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("uploaded", () => importFirst(true));
element("report").addEventListener("click", ({ target }) => target.id === "confirm" && importFirst(false));
guardLeaving(() => {
  const more = waiting.length > 1 ? ` and ${waiting.length - 1} more` : "";
  return waiting.length && `You left Import before it had finished with ${waiting[0][0]}${more}.`;
});
