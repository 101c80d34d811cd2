// A prediction keeps no audio, so its picture and sound come from the file that is still in the browser.

import { finished, onFiles, report, send, update } from "./calls.js";

const zone = document.getElementById("tag-zone");
const status = document.getElementById("tag-status");
const model = document.getElementById("model");
const home = zone.dataset.home;
let held = [];

function hold(blob) {
  held.push(URL.createObjectURL(blob));
  return held.at(-1);
}

async function predict(form, label) {
  const reply = await send("POST", `/v1${home}/predictions?wait=1&model=${model.value}`, form);
  const found = await reply.json();
  return reply.status === 202 ? (await finished(found, status, label)).result.prediction : found.id;
}

/** Play the file itself where the browser reads it to its true length, which spares a transfer. */
async function fillPlayer(player, file, form) {
  const audio = player.querySelector("audio");
  const loaded = new Promise((done) => (audio.onloadedmetadata = audio.onerror = done));
  audio.src = hold(file);
  await loaded;
  if (Math.abs(audio.duration - player.dataset.duration) < 0.1) return;
  audio.src = hold(await (await send("POST", `${home}/sound`, form)).blob());
}

onFiles(zone, async ([[, file]]) => {
  const label = `Tagging ${file.name}`;
  const form = new FormData();
  form.append("file", file);
  zone.inert = true;
  document.getElementById("result").replaceChildren();
  held.splice(0).forEach((address) => URL.revokeObjectURL(address));
  try {
    report(status, `${label}…`, {});
    const hears = !("vectors" in model.selectedOptions[0].dataset);
    const picture = hears ? await send("POST", `${home}/spectrogram`, form) : null;
    const address = `?prediction=${await predict(form, label)}`;
    await update(picture ? `${address}&rate=${picture.headers.get("Sample-Rate")}` : address, ["result", "earlier"]);
    history.replaceState(null, "", address);
    report(status);
    document.querySelector("#result h2").focus();
    if (picture) {
      document.querySelector(".player img").src = hold(await picture.blob());
      fillPlayer(document.querySelector(".player"), file, form).catch((error) => report(status, error));
    }
  } catch (error) {
    report(status, error);
  }
  zone.inert = false;
});
