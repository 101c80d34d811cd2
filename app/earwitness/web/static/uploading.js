// Audio is stored at once, as it never replaces anything. What is dropped during an upload joins it.

import { guardLeaving, report, send, update, worded } from "./calls.js";
import { addLine, batches, formOf, onFiles } from "./files.js";

const zone = document.getElementById("audio-zone");
const status = document.getElementById("audio-status");
const rejected = document.getElementById("rejected");
const waiting = []; // batches, of which the first is being sent
let counts, done, total;

async function store(batch) {
  try {
    return (await (await send("POST", `${zone.dataset.api}/clips`, formOf("files", batch))).json()).items;
  } catch (error) {
    return batch.map(([name]) => ({ name, status: "rejected", detail: error.message }));
  }
}

const showProgress = () => report(status, `Sent ${done} of ${total} files. Keep this page open…`, { done, total });

async function storeAll() {
  while (waiting.length) {
    showProgress();
    for (const item of await store(waiting[0])) {
      counts[item.status] += 1;
      if (item.status === "rejected") addLine(rejected, `${item.name}: ${worded(item)}`);
    }
    done += waiting.shift().length;
  }
  report(status, `${counts.created} stored, ${counts.unchanged} already here, ${counts.rejected} rejected.`);
  await update("?check=true", ["matches", "cutting"]).catch((error) => report(document.getElementById("status"), error));
  document.dispatchEvent(new Event("uploaded"));
}

onFiles(zone, (files) => {
  const idle = !waiting.length;
  if (idle) {
    [counts, done, total] = [{ created: 0, unchanged: 0, rejected: 0 }, 0, 0];
    rejected.replaceChildren();
  }
  total += files.length;
  waiting.push(...batches(files));
  if (idle) storeAll();
  else showProgress();
});
guardLeaving(
  () => waiting.length && `You left Import after ${done} of ${total} audio files. Drop them again to send the rest.`,
);
