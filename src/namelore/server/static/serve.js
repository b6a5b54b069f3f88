import { call, element, isolated, latest, make, number, report, withQuotesIsolated } from "./client.js";
import { namesPanel } from "./names.js";

const LONGEST = 100_000;
const folded = (text) => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
let result = { entities: [], turned_down: [] };

const draw = latest(async () => {
  const threshold = element("threshold").valueAsNumber;
  element("threshold-value").textContent = element("threshold").ariaValueText = threshold.toFixed(2);
  const text = element("text").value.toWellFormed();
  const length = text.length > LONGEST ? [...text].length : text.length;
  result = { entities: [], turned_down: [] };
  element("result").ariaBusy = true;
  try {
    if (length > LONGEST) {
      throw new Error(`This text has ${number(length)} characters, and the page takes ${number(LONGEST)}. ` +
        "Paste a part of it, or use “namelore tag”.");
    }
    if (text.trim()) result = await call("draw", { text, threshold, overlap: element("overlap").value, explain: true });
    report(null);
  } catch (error) {
    report(error);
  }
  // The server has escaped the user's text.
  if (result.html) element("result").innerHTML = result.html;
  else element("result").replaceChildren(make("p", { className: "faint" }, "The text's names appear here as you type."));
  element("result").ariaBusy = false;
});

/** What has become of an edited name in the text, which an edit alone does not settle. */
function effectOn({ name, policy }) {
  const named = (entities) => entities.filter((entity) => folded(entity.text) === folded(name));
  const [found, refused] = [named(result.entities), named(result.turned_down)];
  if (found.length) {
    const labels = [...new Set(found.map((entity) => isolated(entity.label)))].join(" and ");
    const ids = [...new Set(found.flatMap((entity) => entity.ids ?? []))].map(isolated);
    const linked = ids.length ? `, with ${ids.length > 1 ? "IDs" : "ID"} ${ids.join(", ")}` : "";
    return `In this text it is ${!policy || policy === "never" ? "still " : ""}tagged as ${labels}${linked}.`;
  }
  if (refused.length && policy !== "never") return `In this text it is still turned down: ${withQuotesIsolated(refused[0].why.detail)}.`;
}

async function showLabels() {
  const health = await call("health");
  names.offerLabels(health.labels);
  return health;
}

const names = namesPanel(async (entry) => {
  await Promise.all([draw(), showLabels()]);
  return entry && effectOn(entry);
});

// Selecting words, or clicking a name in the table, fills in the form.
element("result").addEventListener("click", (event) => {
  const row = event.target.closest("button")?.closest("tr");
  const selected = getSelection().toString().trim();
  if (row) names.fill({ name: row.cells[0].textContent, label: row.cells[1].textContent, id: row.cells[3].firstChild?.textContent });
  else if (selected && event.target.closest(".text")) names.fill({ name: selected });
  if (row) element("name").focus();
});
for (const id of ["text", "threshold", "overlap"]) element(id).addEventListener("input", draw);

try {
  const { threshold, overlap } = await showLabels();
  element("threshold").value = threshold;
  element("overlap").value = overlap;
  draw();
} catch (error) {
  report(error);
}
