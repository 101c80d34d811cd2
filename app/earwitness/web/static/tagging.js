// Files to tag are all sent at once, as jobs. From then on the service has the progress, and the page may be left.

import { guardLeaving, report, send, update } from "./calls.js";
import { batches, formOf, onFiles } from "./files.js";
import { watchJobs } from "./page.js";
import { keepFiles, open } from "./results.js";

const [zone, model, sending, status] = ["tag-zone", "model", "sending", "tag-status"].map((id) => document.getElementById(id));
const predictions = `${zone.dataset.api}/predictions`;
const MANY_IN_ONE = /\.(zip|csv|tsv|txt|np[yz]|parquet|xlsx)$/i;
const [JOB_FILES, JOB_BYTES] = [1000, 2 ** 29];
let waiting = []; // batches, of which the first is being sent
let [done, busy] = [0, false];

const json = async (...call) => (await send(...call)).json();
const unsent = () => waiting.reduce((sum, batch) => sum + batch.length, 0);
const cancel = (job) => send("POST", `/v1/jobs/${job}/cancel`);

/** One recording has a job of its own, which is shown as soon as it ends. */
async function start(batch, chosen) {
  const alone = batch.length === 1 && !MANY_IN_ONE.test(batch[0][0]);
  const job = await json("POST", `${predictions}${alone ? "?wait=0&" : "/files?"}model=${chosen}`, formOf(alone ? "file" : "files", batch));
  if (!waiting.includes(batch)) return job.status && cancel(job.id);
  if (!MANY_IN_ONE.test(batch[0][0]) || batch.length > 1) keepFiles(job.job ?? job.id, batch);
  if (alone && !done && waiting.length === 1) showWhenDone(job, batch[0][0]).catch((error) => report(status, error));
}

async function showWhenDone(reply, name) {
  const before = location.href;
  while (reply.status === "queued" || reply.status === "running") reply = await json("GET", `/v1/jobs/${reply.id}?wait=20`);
  // It may have been so quick that the reply is the prediction itself.
  const [job, prediction] = reply.status ? [reply.id, reply.result?.prediction] : [reply.job, reply.id];
  if (prediction && location.href === before) await open(`?prediction=${prediction}`, job, name);
}

async function sendAll() {
  sending.toggleAttribute("data-sending", waiting.length > 0);
  if (busy || !waiting.length) return;
  if (!model.value) return report(status, new Error("Choose a model, and the files will be tagged."));
  const chosen = JSON.parse(model.value).model;
  [busy, done] = [true, 0];
  try {
    while (waiting.length) {
      const [batch, total] = [waiting[0], done + unsent()];
      report(status, `Sent ${done} of ${total} files. Keep this page open…`, done ? { done, total } : {});
      await start(batch, chosen);
      if (waiting[0] === batch) done += waiting.shift().length;
      await update();
      watchJobs();
    }
    report(status);
  } catch (error) {
    const rest = unsent() > 1 ? ` and ${unsent() - 1} more were` : " was";
    report(status, waiting.length ? new Error(`${waiting[0][0][0]}${rest} not tagged. ${error.message}`) : error);
  }
  [busy, waiting] = [false, []];
  sendAll();
}

document.getElementById("cancel-all").addEventListener("click", async () => {
  waiting = [];
  report(status);
  sendAll();
  try {
    // The page shows only the first few jobs.
    for (let forms; (forms = [...document.querySelectorAll("[data-busy] form")]).length; await update()) {
      await Promise.all(forms.map(({ dataset }) => send("POST", dataset.to)));
    }
  } catch (error) {
    report(status, error);
  }
});
onFiles(zone, (files) => {
  waiting.push(...batches(files, JOB_FILES, JOB_BYTES));
  sendAll();
});
model.addEventListener("change", sendAll);
guardLeaving(() => waiting.length && `You left Tag audio before it had sent ${waiting[0][0][0]} and the files after it.`);
