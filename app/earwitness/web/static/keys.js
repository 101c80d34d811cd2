// A key presses the control whose `data-key` lists it. Space and the arrows work the player.

import { play } from "./players.js";

// A browser's own audio controls keep every key from the page while they have the focus, so they give it up.
// Doing that as soon as they get it would close their menu.
for (const type of ["play", "pause", "seeking", "volumechange", "ratechange", "pointerleave"]) {
  document.addEventListener(type, ({ target }) => target.matches?.(".keyed audio") && target.blur(), true);
}
// So does a button or a checkbox that was clicked, which Space would press again.
document.addEventListener("click", ({ target }) => {
  if (document.querySelector(".keyed")) target.closest(":is(button, [type=checkbox]):not(:focus-visible)")?.blur();
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input:not([type=checkbox], [type=file]), select, textarea")) {
    if (key === "Escape") setTimeout(() => target.blur()); // once a search box has emptied itself
    return;
  }
  const control = key.trim() && document.querySelector(`[data-key~="${CSS.escape(key.toLowerCase())}"]`);
  const audio = document.querySelector(".player audio");
  if (control) {
    if (control.matches("input")) control.select();
    else if (!event.repeat) control.click();
  } else if (!audio || target.matches("audio")) {
    return;
  } else if (key === " " && !target.matches("button, summary, input")) {
    if (audio.paused) play(audio);
    else audio.pause();
  } else if (key === "ArrowLeft" || key === "ArrowRight") {
    audio.currentTime += key === "ArrowLeft" ? -2 : 2;
  } else {
    return;
  }
  event.preventDefault();
});
