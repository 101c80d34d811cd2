// The question stays what it is, and other reviewers are told that it is taken.

import { pause, send } from "./calls.js";

const { address, announce, every } = document.getElementById("review").dataset;

// Back and Reload then return to this question, and never offer to undo the one before it.
history.replaceState(null, "", address);

while (announce) {
  await send("POST", announce).catch(() => {}); // a ruling has its own guard
  await pause(1000 * every);
}
