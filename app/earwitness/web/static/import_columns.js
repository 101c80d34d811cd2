// A preview of a file's columns, on which its options are ticked.

import { send } from "./calls.js";

const options = document.getElementById("options");
const holder = document.getElementById("columns");
const READ_BY = ["encoding", "sheet", "format"]; // the options that decide which columns there are
const field = (name) => options.querySelector(`.fields [name=${name}]`);
const rows = () => [...holder.querySelectorAll("[data-column]")];
let shown = {};

export function forgetColumns() {
  shown = {};
  holder.replaceChildren();
}

/** A file that has no columns, or cannot be read, gets no preview. Its dry run says why. */
export async function showColumns(file) {
  const query = String(new URLSearchParams(READ_BY.map((name) => [name, field(name).value.trim()]).filter(([, value]) => value)));
  if (shown.file === file && shown.query === query) return shown.done;
  const mine = (shown = { file, query });
  const form = new FormData();
  form.append("file", file.slice(0, Number(holder.dataset.bytes)));
  mine.done = send("POST", `${holder.dataset.to}?${query}`, form).then((reply) => reply.text(), () => "").then((text) => {
    if (shown !== mine) return;
    const [ticked, wasOpen] = [[...holder.querySelectorAll("[name]:checked")], holder.querySelector("[open]")];
    holder.replaceChildren(...new DOMParser().parseFromString(text, "text/html").body.children);
    for (const box of holder.querySelectorAll("[name]")) box.checked = ticked.some(({ name, value }) => name === box.name && value === box.value);
    showRoles();
    if (wasOpen) openColumns();
    // A tick on a column that is gone must not count without being seen.
    if (ticked.length !== holder.querySelectorAll("[name]:checked").length) options.dispatchEvent(new Event("change"));
  });
  return mine.done;
}

export const openColumns = () => holder.querySelector("details")?.toggleAttribute("open", true);

function showRoles() {
  for (const row of rows()) {
    const choice = row.querySelector("select");
    choice.value = [...choice.options].find(({ value }) => value && field(value).value === row.dataset.column)?.value ?? "";
  }
}

/** A column has one use, so whatever was said of it before is taken back. */
function release(row, kept) {
  for (const box of row.querySelectorAll("input")) if (box !== kept) box.checked = false;
  for (const { value } of row.querySelector("select").options) if (value && field(value).value === row.dataset.column) field(value).value = "";
}

// On the way down, so that the fields are right before a dry run reads them.
options.addEventListener("change", ({ target }) => {
  const row = target.closest("[data-column]");
  if (target.matches("[data-all]")) {
    const free = rows().filter((each) => !each.querySelector("select").value && !each.matches("[data-known], :has([name=ignore_columns]:checked)"));
    for (const each of free) each.querySelector("[name=tag_columns]").checked = target.checked;
  } else if (row) {
    release(row, target);
    if (target.matches("select") && target.value) field(target.value).value = row.dataset.column;
  }
  showRoles();
}, true);
