// The page that a link opens: it goes from clip to clip without waiting for the service.

import { hold, ready } from "./answer_player.js";
import * as sheet from "./answer_sheet.js";
import { call, flush, join, kept, listeners, queue, unsent } from "./link.js";

const part = (id) => document.getElementById(id);
const SLIP_MS = 250; // a second tap so soon was meant for the last clip
let [task, turn, showing, last] = [];
let [shownAt, busy] = [0, true];

listeners.onTrouble = (words) => (part("trouble").textContent = words);
part("trouble").onclick = () => listeners.onTrouble("");

function tell(heading, words, button = null, action = start) {
  sheet.close();
  showing = null;
  [part("work").hidden, part("notice").hidden, part("completion").hidden, part("undo-last").hidden] = [true, false, true, true];
  [part("heading").textContent, part("words").textContent] = [heading, words];
  Object.assign(part("go"), { hidden: !button, textContent: button, onclick: () => attempt(action) });
  part(button ? "go" : "heading").focus();
}

async function attempt(action) {
  try {
    await action();
  } catch (error) {
    const waiting = unsent().length ? " Your last answer is kept here, and has not been counted yet." : "";
    tell("You cannot go on just now", error.message + waiting, "Try again");
  }
}

async function start() {
  task = await call("GET", "task").catch((error) => (error.status === 409 ? null : Promise.reject(error)));
  if (task) return advance(await flush());
  tell("Help to label some sounds", "You will hear short clips, and say what is in them. Headphones help.", "Start", () => join().then(start));
}

/** Show the first clip that has not been answered here, or else what the service says. */
async function advance(next = turn, draft = kept().draft) {
  const before = turn;
  turn = next;
  if (before && before.tags_version !== turn.tags_version) task = await call("GET", "task");
  const answered = turn.clips.filter((clip) => unsent().some(({ id }) => id === clip.id));
  const [clip, ...ahead] = turn.clips.filter((clip) => !answered.includes(clip));
  hold(clip ? [clip, ...ahead] : []);
  if (!turn.clips.length) return end();
  const place = turn.done + answered.length + 1;
  if (clip) part("count").textContent = `${turn.status === "practice" ? (task.pass_mark ? "Test" : "Practice") : "Clip"} ${place}${turn.total ? ` of ${turn.total}` : ""}`;
  if (clip && clip.id === showing?.id) return;
  sheet.close();
  showing = clip;
  setBusy(true);
  const show = clip && (await ready(clip, task));
  if (!clip || showing !== clip) return;
  const verb = task.timed ? "Box each sound" : task.single ? "Which one do you hear?" : "What do you hear?";
  const test = turn.status === "practice" && task.pass_mark ? `The first ${turn.total} clips are a test. To go on, get ${Math.ceil(task.pass_mark * turn.total - 1e-9)} of them right.` : "";
  part("question").textContent = verb;
  part("instructions").textContent = [task.instructions, test].filter(Boolean).join("\n\n");
  part("guide").open = Boolean(part("instructions").textContent || task.timed) && !kept().begun;
  [part("work").hidden, part("notice").hidden] = [false, true];
  showFeedback(null);
  setBusy(false);
  sheet.open(task, clip, show, draft?.id === clip.id ? draft : null);
  shownAt = performance.now();
  part("question").focus();
}

function end() {
  if (turn.status === "failed") return tell("Thank you for trying", "Too few of your answers in the test were right, so there are no more clips for you.");
  const isWhole = turn.total && turn.done >= turn.total;
  tell("Thank you", isWhole ? "That was your last clip." : "There are no more clips for you at the moment.", isWhole ? null : "Look again");
  [part("code").textContent, part("completion").hidden, part("undo-last").hidden] = [turn.code, !turn.code, !turn.undoable];
}

function setBusy(is) {
  busy = is;
  for (const id of ["choices", "send", "nothing", "unsure"]) part(id).disabled = is;
  part("undo").disabled = !turn.undoable && !(unsent().length && turn.status === "working");
}

function showFeedback(feedback) {
  for (const id of ["feedback", "onward"]) part(id).hidden = !feedback;
  for (const id of ["send", "nothing", "unsure", "undo"]) part(id).hidden = Boolean(feedback);
  part("nothing").hidden ||= task.single;
  part("undo").hidden ||= turn.status === "practice";
  if (!feedback) return;
  part("feedback").className = feedback.correct ? "notice calm" : "notice";
  part("feedback").textContent = `${feedback.correct ? "Right." : "Not quite."} This clip has ${feedback.tags.join(", ") || "none of the tags"}.`;
  sheet.reveal(feedback.events);
}

async function give(changes) {
  if (busy || performance.now() - shownAt < SLIP_MS) return;
  const { seconds, ...chosen } = sheet.content();
  last = { id: showing.id, seconds, asked: sheet.offered(), ...(changes ?? chosen) };
  queue(last);
  kept({ begun: true });
  sheet.close();
  setBusy(true);
  if (turn.status !== "practice") return void (await Promise.all([advance(), flush(advance)]));
  const next = await flush();
  if (!next.feedback) {
    showing = null; // an answer that was refused brings the same clip back
    return advance(next);
  }
  showFeedback(next.feedback);
  const onward = () => {
    showing = null;
    part("onward").hidden = true;
    return advance(next);
  };
  const hasPassed = task.pass_mark && next.status === "working";
  part("onward").onclick = () => attempt(hasPassed ? () => tell("You have passed", "From now on, you will not be told the answers.", "Go on", onward) : onward);
  hold([showing, ...next.clips]);
}

function undo() {
  setBusy(true);
  part("undo").disabled = true;
  return flush(async (now) => {
    // A refusal means that it is done already, and its reply was lost.
    const next = await call("POST", "undo", { id: now.undoable ?? "none" }).catch((error) => (error.status === 409 ? call("POST", "turn") : Promise.reject(error)));
    showing = null;
    await advance(next, last?.id === now.undoable ? { ...last, id: next.clips[0]?.id } : null);
  });
}

part("send").onclick = part("nothing").onclick = () => attempt(give);
part("unsure").onclick = () => attempt(() => give({ cannot_tell: true }));
part("undo").onclick = part("undo-last").onclick = () => attempt(undo);

// A button that was clicked gives up the focus, so that Space plays and Enter sends.
document.addEventListener("click", ({ target, detail }) => detail && target.closest("#work button")?.blur());
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || part("work").hidden || target.matches("input[type=search]")) return;
  if ([" ", "Enter"].includes(key) && target.matches("button:enabled, summary, input")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(key.toLowerCase())}"]:not([hidden])`);
  if (!control && key !== "/") return;
  event.preventDefault();
  if (!control) part("search").focus();
  else if (!event.repeat) control.click();
});
addEventListener("beforeunload", (event) => unsent().length && event.preventDefault());

attempt(start);
