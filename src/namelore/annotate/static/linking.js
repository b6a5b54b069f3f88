// The dialog in which an entity's ID is chosen by searching the lists.
import { call, element, isolated, latest, make, report } from "./client.js";

const [dialog, query, found] = ["linker", "linker-query", "linker-found"].map(element);
let entity = null;
let onChoice = null;

function choice(ids, ...children) {
  const onclick = () => {
    dialog.close();
    onChoice(ids);
  };
  return make("li", {}, make("button", { onclick }, ...children));
}

const search = latest(async () => {
  const typed = query.value.trim().toWellFormed();
  const entries = await call("names/search", { query: typed, label: entity.label }).catch((error) => report(error) ?? []);
  const isNew = typed && typed !== entity.text && !entries.some((entry) => entry.id === typed);
  found.replaceChildren(
    ...entries.map(({ name, label, id }) =>
      choice([id], make("bdi", {}, name), make("bdi", { className: "faint" }, label), make("bdi", {}, id))),
    ...(entries.length || !typed ? [] : [make("li", { className: "faint" }, "No list has such a name with an ID.")]),
    ...(isNew ? [choice([typed], `Use “${isolated(typed)}” as the ID`)] : []),
    choice([], "No ID"),
  );
});

query.oninput = search;
element("linker-close").onclick = () => dialog.close();
dialog.onclose = () => document.activeElement?.blur();
dialog.onkeydown = async (event) => {
  const stops = [query, ...found.querySelectorAll("button")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    stops[stops.indexOf(document.activeElement) + step]?.focus();
  } else if (event.key === "Escape") {
    dialog.close(); // A search field would only clear itself.
  } else if (event.key === "Enter" && event.target === query) {
    event.preventDefault();
    await search();
    found.querySelector("button").click();
  }
};

/** Let the user choose, and give `use` the IDs. */
export function chooseId(given, use) {
  [entity, onChoice] = [given, use];
  element("linker-title").textContent = `The ID of “${isolated(entity.text)}”`;
  query.value = entity.text;
  found.replaceChildren();
  dialog.showModal();
  query.select();
  search();
}
