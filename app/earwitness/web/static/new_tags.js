// "dog, siren, rain" is three tags, but "Warbler, Yellow" may be one. So a field marked `data-tags` shows both readings.

const split = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);

function reading(tags) {
  const words = `${tags.length === 1 ? "One tag" : `${tags.length} tags`}: ${tags.map((tag) => `“${tag}”`).join(" ")}`;
  return new Option(words, JSON.stringify({ tags }));
}

function offerReadings(field) {
  const [parts, lines] = [split(field.value, /[\n\t,;，；、]/), split(field.value, "\n")];
  const known = field.form.elements.readings;
  if (JSON.stringify(parts) === JSON.stringify(lines)) return known?.remove();
  const choice = known ?? Object.assign(document.createElement("select"), { name: "readings", ariaLabel: "Take them as" });
  const chosen = Math.max(choice.selectedIndex, 0);
  choice.dataset.as = "json"; // it follows the field, and so overrules it
  choice.replaceChildren(reading(parts), reading(lines));
  choice.selectedIndex = chosen;
  field.after(choice);
}

document.addEventListener("input", ({ target }) => target.matches("[data-tags]") && offerReadings(target));
document.addEventListener("submit", (event) => {
  const [field, shown] = [event.target.querySelector("[data-tags]"), event.target.elements.readings];
  if (field) offerReadings(field);
  if (shown || !event.target.elements.readings) return;
  // The page was brought up to date since the last key, and lost the choice. It must be seen first.
  event.preventDefault();
  event.stopPropagation();
}, true);
// A field of one line would join a pasted column with spaces.
document.addEventListener("paste", (event) => {
  const lines = split(event.clipboardData.getData("text"), "\n");
  if (!event.target.matches("input[data-tags]") || lines.length < 2) return;
  event.preventDefault();
  event.target.setRangeText(lines.join(", "), event.target.selectionStart, event.target.selectionEnd, "end");
  event.target.dispatchEvent(new Event("input", { bubbles: true }));
});
