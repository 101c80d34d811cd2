// What every page does: forms that call the API, running jobs, players and keys.

import { edited, guardLeaving, localiseTimes, pause, report, send, tellNextPage, update } from "./calls.js";

const status = document.getElementById("status");
let sending = false;
let uploading = false;
let watching = false;

function fields(form) {
  if (form.enctype === "multipart/form-data") return new FormData(form);
  const body = JSON.parse(form.dataset.body ?? "{}");
  for (const { name, type, value, checked, dataset } of form.querySelectorAll("[name]")) {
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
    const reply = await send(call, to, call === "DELETE" ? undefined : fields(form)).finally(() => (uploading = false));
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
    if (form.closest("#review") && [404, 409].includes(error.status)) {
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

// Media events do not bubble, so these listen on the way down.
document.addEventListener("play", ({ target }) => {
  for (const other of document.querySelectorAll("audio")) if (other !== target) other.pause();
  const follow = () => {
    movePlayhead(target);
    if (!target.paused) requestAnimationFrame(follow);
  };
  follow();
}, true);
document.addEventListener("timeupdate", ({ target }) => movePlayhead(target), true);

function movePlayhead(audio) {
  const player = audio.closest(".player");
  for (const line of player?.querySelectorAll(".playhead") ?? []) {
    line.setAttribute("x", `${(100 * audio.currentTime) / (audio.duration || player.dataset.duration)}%`);
  }
}

document.addEventListener("click", ({ target, clientX }) => {
  const track = target.closest(".track");
  const player = track?.closest(".player");
  const audio = player?.querySelector("audio");
  if (!audio) return;
  const { left, width } = track.getBoundingClientRect();
  audio.currentTime = ((clientX - left) / width) * (audio.duration || player.dataset.duration);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") report(status);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input:not([type=checkbox], [type=file]), select, textarea")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  const audio = document.querySelector(".player audio");
  if (control) {
    if (!event.repeat) control.click();
  } else if (!audio || event.target === audio) {
    return;
  } else if (event.key === " " && !event.target.matches("button, summary, input")) {
    if (audio.paused) play(audio);
    else audio.pause();
  } else if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
    audio.currentTime += event.key === "ArrowLeft" ? -2 : 2;
  } else {
    return;
  }
  event.preventDefault();
});

const play = (audio) => audio.play().catch(() => {}); // a browser may refuse, and the controls remain

const autoplay = document.getElementById("autoplay");
if (autoplay) {
  autoplay.checked = localStorage.autoplay === "true";
  autoplay.addEventListener("change", () => (localStorage.autoplay = autoplay.checked));
  if (autoplay.checked) play(document.querySelector(".player audio"));
}

if (sessionStorage.message) report(status, new Error(sessionStorage.message));
delete sessionStorage.message;
localiseTimes(document);
watchJobs();
