// The lead's page for collecting: its forms, and keeping it up to date while people answer.

import { pause, report, send, update } from "./calls.js";

const part = (id) => document.getElementById(id);

function valueOf({ value, type, dataset }) {
  if (value === "" && type !== "textarea") return null;
  if (type === "select-one") return JSON.parse(value);
  return type === "number" ? value / ("percent" in dataset ? 100 : 1) : value;
}
const fields = (form) => Object.fromEntries([...form.querySelectorAll("[name]")].map((control) => [control.name, valueOf(control)]));

function onSubmit(id, action) {
  part(id)?.addEventListener("submit", async (event) => {
    event.preventDefault();
    const form = event.target;
    if (form.ariaBusy) return;
    form.ariaBusy = true;
    report(part("status"));
    const call = async (method, body) => (await send(method, form.dataset.to, body)).json();
    await action(form, call).then(() => update()).catch((error) => report(part("status"), error));
    form.ariaBusy = null;
  });
}

onSubmit("invite", async (form, call) => {
  const { url, warning } = await call("POST", fields(form));
  form.reset();
  part("invited").hidden = false;
  part("invited").querySelector("p").textContent = warning?.replaceAll("`", "") ?? "";
  Object.assign(part("invited").querySelector("input"), { value: url }).select();
});

onSubmit("briefing", async (form, call) => {
  await call("PATCH", fields(form));
  form.querySelector("[role=status]").textContent = "Saved.";
});
part("briefing").oninput = () => part("briefing").querySelector("[role=status]").replaceChildren();

onSubmit("example", async ({ elements: { tag, clip } }, call) => {
  const { examples } = await call("GET");
  await call("PATCH", { examples: { [tag.value]: [...(Object.hasOwn(examples, tag.value) ? examples[tag.value] : []), clip.value] } });
  clip.value = "";
});

for (;;) {
  await pause(5000);
  if (!document.hidden) await update().catch(() => {}); // the next round tries again
}
