// Files that are dropped or chosen, as [name, file] pairs. A folder's name starts the names of its files.

import { report } from "./calls.js";

const complain = (message) => report(document.getElementById("status"), new Error(message));

// A file that misses the zone would otherwise replace the page.
addEventListener("dragover", (event) => event.target.matches("input[type=file]") || event.preventDefault());
addEventListener("drop", (event) => {
  if (event.target.matches("input[type=file]")) return;
  event.preventDefault();
  if (event.dataTransfer.files.length && !event.target.closest(".drop")) {
    complain("Nothing was taken. Drop files inside a dashed box.");
  }
});

/** Give `take` the files that are dropped on a zone or chosen in it. */
export function onFiles(zone, take) {
  const offer = (found) => {
    const files = found.filter(([name]) => !/\/(\.|__MACOSX\/)/.test(name)); // hidden inside a folder
    if (!files.length) return complain("There are no files in that, or only hidden ones.");
    report(document.getElementById("status"));
    take(files);
  };
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", ({ dataTransfer }) => {
    zone.classList.remove("over");
    const entries = [...dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    if (!entries.some((entry) => entry.isDirectory)) return offer([...dataTransfer.files].map((file) => [file.name, file]));
    filesIn(entries).then(offer, (error) => complain(`Nothing was taken, as the folder cannot be read. ${error.message}`));
  });
  zone.addEventListener("change", ({ target }) => {
    const found = [...target.files].map((file) => [file.webkitRelativePath || file.name, file]);
    target.value = ""; // so that the same file can be chosen again
    offer(found);
  });
}

async function filesIn(entries) {
  const found = [];
  for (const entry of entries.toSorted((one, other) => one.name.localeCompare(other.name))) {
    if (entry.isFile) {
      found.push([entry.fullPath.slice(1), await new Promise((done, fail) => entry.file(done, fail))]);
      continue;
    }
    const reader = entry.createReader();
    const nextBatch = () => new Promise((done, fail) => reader.readEntries(done, fail));
    for (let batch; (batch = await nextBatch()).length; ) {
      for (const pair of await filesIn(batch)) found.push(pair);
    }
  }
  return found;
}

/** Split files into requests. */
export function* batches(files, mostFiles = 50, mostBytes = 64 * 2 ** 20) {
  let batch = [];
  let bytes = 0;
  for (const pair of files) {
    if (batch.length === mostFiles || (batch.length && bytes + pair[1].size > mostBytes)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(pair);
    bytes += pair[1].size;
  }
  if (batch.length) yield batch;
}

export function formOf(field, files) {
  const form = new FormData();
  for (const [name, file] of files) form.append(field, file, name);
  return form;
}

/** Add a line of text and elements to a list. */
export function addLine(list, ...parts) {
  list.appendChild(document.createElement("li")).append(...parts);
}

export function smallButton(label, action) {
  return Object.assign(document.createElement("button"), { className: "small", textContent: label, onclick: action });
}
