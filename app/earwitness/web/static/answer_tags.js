// The tags to choose from. Of many, it shows those that are chosen, recent or searched for.

import { match } from "./finding.js";

const [holder, search, more] = ["tags", "search", "more"].map((id) => document.getElementById(id));
const [SEARCHED_FROM, SHOWN, RECENT] = [16, 40, 8];
const element = (name, properties, ...children) => {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
};

export class TagPicker {
  chosen = [];
  #recent = [];

  /** `onPick(name)` is to change `chosen`. */
  constructor(onPick, onExample) {
    Object.assign(this, { onPick, onExample });
    search.addEventListener("input", () => this.#list());
    search.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && search.value.trim()) {
        event.stopPropagation();
        if (!holder.firstChild) return;
        holder.querySelector("button").click();
      }
      if (["Enter", "Escape"].includes(event.key)) search.blur();
    });
  }

  /** For a new clip. The order changes only then, so that nothing moves under a finger. */
  reset(tags, chosen) {
    this.tags = tags;
    this.chosen = chosen;
    Object.assign(search, { value: "", hidden: tags.length < SEARCHED_FROM });
    this.#list();
  }

  render() {
    for (const row of holder.children) row.firstChild.ariaPressed = this.chosen.includes(row.dataset.tag);
  }

  #list() {
    const rank = ({ name }) => {
      if (search.value.trim()) return match(name, search.value);
      return this.tags.length <= SHOWN || this.chosen.includes(name) ? 0 : this.#recent.includes(name) ? 1 : 2;
    };
    const found = this.tags.filter((tag) => rank(tag) !== null).sort((a, b) => rank(a) - rank(b));
    const shown = found.slice(0, this.all ? Infinity : Math.max(SHOWN, this.chosen.length));
    holder.replaceChildren(...shown.map((tag, place) => this.#row(tag, place + 1)));
    const showAll = element("button", { className: "small", onclick: () => (this.all = true) && this.#list() }, `Show all ${found.length}`);
    more.replaceChildren(...(found.length > shown.length ? [showAll] : found.length ? [] : ["No tag has that in its name."]));
    this.render();
  }

  #row({ name, parent, examples }, number) {
    const label = parent ? element("span", {}, name, element("small", {}, `a kind of ${parent}`)) : name;
    const pick = element("button", { onclick: () => this.#pick(name) }, label);
    if (number < 10) {
      pick.append(element("kbd", { ariaHidden: true }, number));
      pick.dataset.key = pick.ariaKeyShortcuts = number;
    }
    let played = 0;
    const onclick = () => this.onExample(examples[played++ % examples.length]);
    const hear = examples.length ? [element("button", { className: "example", ariaLabel: `Hear an example of ${name}`, title: "Hear an example", onclick }, "♪")] : [];
    const row = element("div", { className: "tag" }, pick, ...hear);
    row.dataset.tag = name;
    return row;
  }

  #pick(name) {
    this.#recent = [...new Set([name, ...this.#recent])].slice(0, RECENT);
    this.onPick(name);
    if (!search.value) return;
    search.value = "";
    this.#list();
  }
}

/** List drawn events, each with a button that chooses it and one that removes it. */
export function listEvents(list, events, selected, onSelect, onRemove) {
  list.replaceChildren(...events.map((event) => {
    const words = `${event.tag}, ${event.start.toFixed(2)} to ${event.end.toFixed(2)} s`;
    return element("li", {},
      element("button", { className: "small", ariaPressed: event === selected, onclick: () => onSelect(event) }, words),
      element("button", { className: "small", ariaLabel: `Remove ${words}`, onclick: () => onRemove(event) }, "Remove"));
  }));
}
