// A prediction keeps no audio, so its picture and sound come from the file that is still in the browser.

import { finished, guardLeaving, report, send, update } from "./calls.js";
import { addLine, batches, formOf, onFiles, smallButton } from "./files.js";

const zone = document.getElementById("tag-zone");
const status = document.getElementById("tag-status");
const list = document.getElementById("files");
const home = zone.dataset.home;
const waiting = []; // batches with their models, of which the first is being tagged
const held = [];
let turn = new AbortController();

const json = async (...call) => (await send(...call)).json();

function hold(blob) {
  held.push(URL.createObjectURL(blob));
  return held.at(-1);
}

/** Return a prediction for each recording, or its name and the `detail` of why there is none. */
async function predict(batch, model) {
  const [[name]] = batch;
  const label = `Tagging ${name}${batch.length > 1 ? ` and ${batch.length - 1} more` : ""}`;
  const predictions = `/v1${home}/predictions`;
  report(status, `${label}…`, {});
  let job;
  if (batch.length > 1 || /\.zip$/i.test(name)) {
    job = await json("POST", `${predictions}/files?model=${model}`, formOf("files", batch));
  } else {
    job = await json("POST", `${predictions}?wait=1&model=${model}`, formOf("file", batch));
    if (!job.status) return [job]; // it was quick, so this is the prediction
  }
  const found = (await finished(job, status, label)).result.failed ?? [];
  for (let page = { next: "" }; page.next !== null; ) {
    page = await json("GET", `${predictions}?job=${job.id}&cursor=${page.next}`);
    found.push(...page.items);
  }
  return found;
}

/** Play the file itself where the browser reads it to its true length, which spares a transfer. */
async function fillPlayer(player, file, form) {
  const audio = player.querySelector("audio");
  const loaded = new Promise((done) => (audio.onloadedmetadata = audio.onerror = done));
  audio.src = hold(file);
  await loaded;
  if (zone.dataset.slowdown === "1" && Math.abs(audio.duration - player.dataset.duration) < 0.1) return;
  audio.src = hold(await (await send("POST", `${home}/sound`, form)).blob());
}

/** A vector has no sound, and a file from a zip is not at hand. */
async function show({ id, name, duration }, file) {
  turn.abort();
  const { signal } = (turn = new AbortController());
  document.getElementById("result").replaceChildren();
  held.splice(0).forEach((address) => URL.revokeObjectURL(address));
  try {
    const form = file && duration && formOf("file", [[name, file]]);
    const reply = form && (await send("POST", `${home}/spectrogram`, form));
    const picture = reply && (await reply.blob());
    const address = `?prediction=${id}`;
    await update(reply ? `${address}&rate=${reply.headers.get("Sample-Rate")}` : address, ["result", "earlier"], signal);
    history.replaceState(null, "", address);
    document.querySelector("#result h2").focus();
    if (!picture) return;
    document.querySelector(".player img").src = hold(picture);
    await fillPlayer(document.querySelector(".player"), file, form);
  } catch (error) {
    if (!signal.aborted) report(status, error);
  }
}

async function tagAll() {
  const failures = [];
  let first;
  while (waiting.length) {
    const [batch, model] = waiting[0];
    const failAll = ({ message }) => batch.map(([name]) => ({ name, detail: message }));
    for (const found of await predict(batch, model).catch(failAll)) {
      const namesakes = batch.filter(([name]) => name === found.name);
      const open = () => show(found, namesakes.length === 1 && namesakes[0][1]);
      if (found.detail) {
        failures.push(found);
        addLine(list, `${found.name}: ${found.detail}`);
      } else {
        first ??= open;
        addLine(list, `${found.name}: ${found.tags.join(", ") || "no tag"}`, smallButton("Show", open));
      }
    }
    waiting.shift();
  }
  const more = failures.length > 1 ? ` and ${failures.length - 1} more were` : " was";
  report(status, failures.length ? new Error(`${failures[0].name}${more} not tagged. ${failures[0].detail}`) : "");
  first?.();
}

onFiles(zone, (files) => {
  const idle = !waiting.length;
  if (idle) for (const part of [list, document.getElementById("result")]) part.replaceChildren();
  for (const batch of batches(files)) waiting.push([batch, document.getElementById("model").value]);
  if (idle) tagAll();
});
guardLeaving(() => waiting.length && "You left Tag audio before it had tagged every file.");
