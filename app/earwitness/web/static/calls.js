// Calls to the service, and bringing the page up to date with what it renders now.

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

const remedies = JSON.parse(document.querySelector("meta[name=remedies]").content);

/** The cause of a problem or a rejected file, and what to do about it in the pages. */
export const worded = ({ detail, cause, remedy }) => (remedy ? `${cause} ${remedies[remedy.action].replaceAll("`", "")}`.trim() : detail);

/** Send JSON or a form. A refusal throws with the service's own explanation. */
export async function send(method, address, body) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = { Accept: "application/json", ...(isJson && { "Content-Type": "application/json" }) };
  const reply = await fetch(address, { method, headers, body: isJson ? JSON.stringify(body) : body }).catch(async () => {
    if (body instanceof FormData) await requireUnchanged(body);
    throw new Error("The service cannot be reached. Check that it is running, and try again.");
  });
  if (reply.ok) return reply;
  if (reply.status === 401) location.assign(`/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`);
  const problem = await reply.json().catch(() => ({}));
  throw Object.assign(new Error(worded(problem) ?? `The service answered ${reply.status}. Try again.`), { status: reply.status });
}

/** A browser will not send a file that was saved again after it was chosen, and reports that like a lost connection. */
async function requireUnchanged(form) {
  for (const file of [...form.values()].filter((value) => value instanceof File)) {
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error(`The file has changed, or was moved, since you chose it. Choose ${file.name} again.`);
    });
  }
}

/** Wait for a job to succeed, and say how far it is. */
export async function finished(job, status, label, signal = null) {
  while (job.status === "queued" || job.status === "running") {
    signal?.throwIfAborted();
    report(status, job.warning ?? `${label}…`, job.progress);
    job = await (await send("GET", `/v1/jobs/${job.id}?wait=1`)).json();
  }
  if (job.status !== "succeeded") throw new Error(job.error ? worded(job.error) : "The job was cancelled.");
  return job;
}

/** Show progress, an error or nothing in a status line. */
export function report(status, message = "", progress = null) {
  const failed = message instanceof Error;
  status.className = failed ? "status failed" : "status";
  status.textContent = failed ? message.message : message;
  if (!progress) return;
  const bar = document.createElement("progress");
  bar.ariaLabel = "Progress";
  if (progress.total) Object.assign(bar, { max: progress.total, value: progress.done });
  status.append(bar);
}

export function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

const rendered = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));

/** The controls whose input has not been sent yet. */
export const edited = new WeakSet();
document.addEventListener("input", ({ target }) => edited.add(target));

/** Replace the live parts that have changed, or just those named, unless `signal` has called it off. */
export async function update(address = location.href, ids = null, signal = null) {
  const reply = await send("GET", address);
  if (reply.redirected) return location.assign(reply.url);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  while (document.querySelector("[data-live] button:active")) await pause(50); // or that click is lost
  signal?.throwIfAborted();
  const focused = document.activeElement;
  for (const id of ids ?? rendered.keys()) {
    const [part, fresh] = [document.getElementById(id), page.getElementById(id)];
    if (!ids && !fresh.hasAttribute("data-live")) return location.reload();
    if (!ids && fresh.innerHTML === rendered.get(id)) continue;
    if (rendered.has(id)) rendered.set(id, fresh.innerHTML);
    localiseTimes(fresh);
    keepInput(part, fresh);
    part.replaceChildren(...fresh.childNodes);
  }
  (focused?.isConnected ? focused : document.getElementById(focused?.id))?.focus({ preventScroll: true });
}

function keepInput(part, fresh) {
  const place = (control) => `${control.form?.dataset.to ?? control.form?.getAttribute("action")} ${control.name} ${control.type === "checkbox" && control.value}`;
  const counterparts = new Map([...fresh.querySelectorAll("[name]")].map((control) => [place(control), control]));
  for (const control of part.querySelectorAll("[name]")) {
    if (edited.has(control)) counterparts.get(place(control))?.replaceWith(control);
  }
}

/** Have the next page in this tab show a message. */
export function tellNextPage(message) {
  sessionStorage.message = `${sessionStorage.message ?? ""} ${message}`.trim();
}

/** While `loss` returns a sentence, the browser asks before it leaves, and the next page says what was lost. */
export function guardLeaving(loss) {
  let lost; // noted early, because leaving cuts the requests off before the page is hidden
  addEventListener("beforeunload", (event) => (lost = loss()) && event.preventDefault());
  addEventListener("pagehide", () => (lost ||= loss()) && tellNextPage(lost));
}
