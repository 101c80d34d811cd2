// Finding a name by typing part of it. Letter case and accents do not matter.

const STROKED = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", _: " " };
const plain = (text) => text.toLowerCase().normalize("NFD").replace(/[\u0300-\u036f]/g, "").replace(/[øłđıß_]/g, (letter) => STROKED[letter]).trim();

/** How well a name matches: 0 in whole, 1 at its start, 2 with all the words, and null if it does not. */
export function match(name, text) {
  const [key, typed] = [plain(name), plain(text)];
  if (!typed.split(/\s+/).every((word) => key.includes(word))) return null;
  return key === typed ? 0 : key.startsWith(typed) ? 1 : 2;
}

/** Let a box narrow the list that it names. Where that is of buttons, Enter presses the best match. */
export function narrowAsTyped(box) {
  const holder = document.getElementById(box.dataset.finds);
  const narrow = () => {
    const ranked = [...holder.querySelectorAll("[data-name]")].map((item) => ({ item, rank: match(item.dataset.name, box.value) }));
    const [best] = ranked.filter(({ rank }) => rank !== null && box.value.trim()).sort((a, b) => a.rank - b.rank);
    for (const { item, rank } of ranked) {
      item.hidden = rank === null;
      item.classList.toggle("found", item === best?.item);
    }
    box.ariaInvalid = Boolean(box.value.trim() && !best);
  };
  box.addEventListener("input", narrow);
  new MutationObserver(narrow).observe(holder, { childList: true });
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault(); // or the form's first button would be pressed
    holder.querySelector("button.found")?.click();
  });
}
