// A link's calls. An answer waits in the browser's storage until the service has confirmed it.

// A recruiting site may add its query before the fragment, or after it.
const [fragment, appended = ""] = location.hash.slice(1).split(/[?&](.*)/);
const query = [...new URLSearchParams(`${location.search}&${appended}`)];
const ID_NAMES = ["participant", "prolific_pid", "workerid"];
export const claimedId = ID_NAMES.map((id) => query.find(([name]) => name.toLowerCase() === id)?.[1].trim()).find(Boolean) ?? null;
addEventListener("hashchange", () => location.reload());

const shelf = `earwitness ${fragment} ${claimedId}`;
let memory = {}; // all there is, where the browser refuses storage

/** Read what is kept for this link, after changing some of it. Other tabs share it. */
export function kept(changes = null) {
  try {
    memory = JSON.parse(localStorage.getItem(shelf)) ?? memory;
  } catch {}
  if (!changes) return memory;
  memory = { ...memory, ...changes };
  try {
    localStorage.setItem(shelf, JSON.stringify(memory));
  } catch {}
  return memory;
}

const pause = (seconds) => new Promise((resume) => {
  setTimeout(resume, 1000 * seconds);
  addEventListener("online", resume, { once: true });
});

export const listeners = { onTrouble() {} };

/** Try until the service answers. A refusal throws, with its `status`. */
export async function call(method, path, body, secret = kept().secret ?? fragment) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(secret || "ewl_")}`, "Content-Type": "application/json" };
  for (let wait = 0.5; ; wait = Math.min(2 * wait, 8)) {
    let trouble = "The connection is lost. Your answers are kept, and are sent when it is back.";
    const signal = method === "GET" ? null : AbortSignal.timeout(30_000);
    const reply = await fetch(`/v1/link/${path}`, { method, headers, signal, cache: "no-store", body: JSON.stringify(body) }).catch(() => null);
    const content = await reply?.blob().catch(() => null);
    if (content && reply.ok) {
      if (wait > 0.5) listeners.onTrouble("");
      return content.size && content.type === "application/json" ? JSON.parse(await content.text()) : content;
    }
    if (content?.type === "application/problem+json" && reply.status < 500) {
      const { detail } = JSON.parse(await content.text());
      if (![408, 429].includes(reply.status)) throw Object.assign(new Error(detail), { status: reply.status });
      trouble = detail;
    }
    listeners.onTrouble(trouble);
    await pause(wait * (0.5 + Math.random()));
  }
}

/** Take a place on an open link. Its secret is kept first, so that a lost reply loses no place. */
export async function join() {
  if (claimedId && !/^[a-z0-9][\w.@+-]{0,99}$/i.test(claimedId)) {
    throw new Error(`“${claimedId.slice(0, 40)}” in this page’s address is not a participant’s id. Open the link from the site that sent you.`);
  }
  const random = [...crypto.getRandomValues(new Uint8Array(32))].map((byte) => byte.toString(16).padStart(2, "0"));
  const { offered } = kept({ offered: kept().offered ?? `ewp_${random.join("")}` });
  await call("POST", "join", { secret: offered, participant: claimedId }, fragment);
  kept({ secret: offered });
}

export const unsent = () => kept().unsent ?? [];
export const queue = (answer) => kept({ unsent: [...unsent(), answer], draft: null });
let sending = Promise.resolve();

/** Send the waiting answers in order, and give the newest turn. After a pause or an expiry they still wait. */
export function flush(then = null) {
  const send = async () => {
    let turn = null;
    for (let answer; (answer = unsent()[0]); ) {
      turn = await call("POST", "answers", answer).catch((error) => {
        if ([401, 403].includes(error.status)) throw error;
        listeners.onTrouble(error.message);
        return null;
      });
      kept({ unsent: unsent().filter(({ id }) => id !== answer.id) });
    }
    turn ??= await call("POST", "turn");
    return then ? then(turn) : turn;
  };
  return (sending = sending.then(send, send));
}
