// What every page does: forms that call the API, running jobs, players and keys.

import { edited, guardLeaving, localiseTimes, pause, report, send, tellNextPage, update } from "./calls.js";
import { narrowAsTyped } from "./finding.js";
import "./keys.js";

const status = document.getElementById("status");
let sending = false;
let uploading = false;
let watching = false;

function fields(form, pressed) {
  if (form.enctype === "multipart/form-data") return new FormData(form);
  const body = JSON.parse(form.dataset.body ?? "{}");
  const controls = [...form.querySelectorAll("[name]:not(button)"), ...(pressed?.name ? [pressed] : [])];
  for (const { name, type, value, checked, dataset } of controls) {
    if ("optional" in dataset && !value.trim()) continue;
    if (dataset.in) body[dataset.in] = { ...body[dataset.in], [name]: value === "" ? null : Number(value) };
    else if (dataset.as === "lines") body[name] = value.split("\n").filter((line) => line.trim());
    else if (dataset.as === "list") body[name] = [...(body[name] ?? []), ...(type === "checkbox" && !checked ? [] : [value])];
    else if (dataset.as === "json") Object.assign(body, JSON.parse(value));
    else if (type === "checkbox") body[name] = checked;
    else if (value !== "" && (type !== "radio" || checked)) body[name] = type === "number" ? Number(value) : value;
  }
  return body;
}

export async function watchJobs() {
  if (watching) return;
  watching = true;
  while (document.querySelector("[data-busy]")) {
    await pause(700);
    if (!document.hidden) await update().catch(() => {}); // the next round tries again
  }
  watching = false;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const { call, to, then, confirm: question } = form.dataset;
  if (!call) return;
  event.preventDefault();
  if (sending) return report(status, new Error("The last change is still being sent. Try again in a moment."));
  if (question && !confirm(question)) return;
  sending = true;
  form.ariaBusy = true;
  report(status);
  try {
    uploading = form.enctype === "multipart/form-data";
    const reply = await send(call, to, call === "DELETE" ? undefined : fields(form, event.submitter)).finally(() => (uploading = false));
    if (then) {
      const made = then.includes("{") && (await reply.json());
      location.assign(then.replace(/{(\w+)}/g, (_, field) => encodeURIComponent(made[field])));
      await pause(5000); // so that no key acts twice; the page is still here if the user chose to stay
    } else {
      for (const control of form.elements) edited.delete(control);
      await update();
      if (reply.status === 202) document.querySelector("[data-busy]")?.scrollIntoView({ block: "nearest" });
      watchJobs();
    }
  } catch (error) {
    if (form.closest("#review, #rulings") && [404, 409].includes(error.status)) {
      // Someone else got there first, so show what stands.
      tellNextPage(error.message);
      return location.reload();
    }
    report(status, error);
  }
  sending = false;
  form.ariaBusy = null;
});
guardLeaving(() => uploading && "You left while a file was being sent. If it did not arrive, send it again.");
// A page that Back brings out of the browser's memory would act on what was true then.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
status.addEventListener("click", () => report(status));
document.addEventListener("keydown", ({ key }) => key === "Escape" && report(status));
document.querySelectorAll("[data-finds]").forEach(narrowAsTyped);

if (sessionStorage.message) report(status, new Error(sessionStorage.message));
delete sessionStorage.message;
localiseTimes(document);
watchJobs();
