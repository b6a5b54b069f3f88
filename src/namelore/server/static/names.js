// The panel in which names are added, blocked and removed, and in which those edits are listed and undone.
import { call, counted, element, isolated, latest, make, number, setToken, token } from "./client.js";

const ANY_LABEL = "*";
const FORM = `
  <form id="edit" class="row" autocomplete="off">
    <label class="wide">Name <input id="name" dir="auto" required maxlength="2000" pattern=".*\\S.*"></label>
    <label>Label <input id="label" list="known-labels" dir="auto" maxlength="100"></label>
    <label>ID <input id="id" dir="auto" maxlength="2000" placeholder="optional"></label>
    <label class="wide">Use
      <select id="policy">
        <option value="evidence">as evidence</option>
        <option value="always">always tag</option>
        <option value="never">never tag (block)</option>
      </select></label>
    <label class="wide">Token <input id="token" type="password" autocomplete="off" placeholder="printed when the server starts"></label>
    <button id="add">Add</button>
    <button id="remove" class="plain">Remove</button>
    <datalist id="known-labels"></datalist>
  </form>
  <p id="edited" class="outcome" role="status"></p>
  <ul id="edits" class="rows" aria-label="Edits"></ul>
  <button id="older" class="link faint" hidden></button>`;

function describe({ action, name, label, id, policy }) {
  const verb = action === "remove" ? (policy === "never" ? "Unblocked" : "Removed") : policy === "never" ? "Blocked" : "Added";
  const under = label && label !== ANY_LABEL ? ` as ${isolated(label)}` : "";
  const always = action === "add" && policy === "always" ? ", always tagged" : "";
  return `${verb} “${isolated(name)}”${under}${id ? `, ID ${isolated(id)}` : ""}${always}`;
}

/** Fill `#names`. After an edit it awaits `onChange(entry)`, which may give a sentence on the edit's effect. */
export function namesPanel(onChange) {
  element("names").innerHTML = FORM;
  const valueOf = (id) => element(id).value.trim() || null;
  let limit = 20;
  let isEditing = false;

  function say(message, isBad = false) {
    element("edited").textContent = message;
    element("edited").classList.toggle("bad", isBad);
  }

  const list = latest(async () => {
    const { edits, total } = await call(`names/edits?limit=${limit}`);
    const undoer = (edit) => {
      const onclick = () => run(async () => {
        await call("names/undo", { number: edit.number });
        return `Undone: ${describe(edit)}.`;
      });
      return make("button", { className: "link", ariaLabel: `Undo: ${describe(edit)}`, onclick }, "Undo");
    };
    element("edits").replaceChildren(...edits.map((edit) => make("li", {}, make("span", {}, describe(edit)), undoer(edit))));
    element("older").hidden = total <= edits.length;
    element("older").textContent = `${number(total - edits.length)} older`;
  });

  /** Make one edit at a time, and say whether it was made. */
  async function run(edit, entry = null) {
    if (isEditing) return false;
    isEditing = true;
    try {
      const message = await edit();
      const [effect] = await Promise.all([onChange(entry), list()]);
      say(`${message} ${effect ?? ""}`.trim());
      element("token").parentElement.hidden = true;
      return true;
    } catch (error) {
      say(error.message, true);
      if (error.status === 401) element("token").parentElement.hidden = false;
      return false;
    } finally {
      isEditing = false;
    }
  }

  function fill({ name = "", label = "", id = "" }) {
    Object.entries({ name, label, id, policy: "evidence" }).forEach(([key, value]) => (element(key).value = value));
    element("add").textContent = "Add";
  }

  function add(entry) {
    return run(async () => {
      const label = entry.label ?? (entry.policy === "never" ? ANY_LABEL : null);
      if (!label) throw new Error("Give the name a label.");
      const { entries } = await call("names", { ...entry, label, replace: true });
      fill({});
      return entries ? `${describe({ action: "add", ...entry })}.` : "Nothing changed: the lists have that already.";
    }, entry);
  }

  function remove(entry) {
    return run(async () => {
      const { entries } = await call("names/remove", entry);
      if (!entries) return "Nothing changed: no list has that name with that label and ID.";
      fill({});
      return `Removed ${counted(entries, "entry", "entries")}.`;
    }, entry);
  }

  element("edit").onsubmit = (event) => {
    event.preventDefault();
    const entry = { name: valueOf("name"), label: valueOf("label"), id: valueOf("id") };
    if (event.submitter === element("remove")) remove(entry);
    else add({ ...entry, policy: valueOf("policy") });
  };
  // The second click of a double click would submit an empty form, or undo the edit that has moved up.
  element("names").addEventListener("click", (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  }, true);
  element("policy").onchange = () => (element("add").textContent = valueOf("policy") === "never" ? "Block" : "Add");
  element("older").onclick = () => {
    limit = Math.min(limit * 5, 10_000);
    list().catch((error) => say(error.message, true));
  };
  element("token").oninput = () => {
    setToken(element("token").value);
    list().catch(() => {}); // It may be half typed.
  };
  if (token()) list().then(() => (element("token").parentElement.hidden = true), () => {});

  const offerLabels = (labels) => element("known-labels").replaceChildren(...labels.map((label) => new Option(label)));
  return { add, fill, offerLabels };
}
