// The passage that is being labelled: its marks, the decisions on it, and the keys.
import { call, counted, element, isolated, latest, make, report, setToken, withQuotesIsolated } from "./client.js";
import { earlierPassages } from "./earlier.js";
import { chooseId } from "./linking.js";
import { namesPanel } from "./names.js";
import { showProgress } from "./progress.js";
import { tokenSelector } from "./selecting.js";

// Keys go by their place on the keyboard, so that they work in a Persian layout too.
const LABEL_KEYS = [..."1234567890QWERTYUIOP"];
const MOST_UNDOS = 200;

let labels = [];
let chosen = null;
// The tab's state, which outlives a reload. `waiting` is the new passage that was left to correct an earlier
// one, `drafts` has marks that are not decided yet, and `undos` what each decision replaced.
const state = { key: null, waiting: null, drafts: {}, undos: [], ...JSON.parse(sessionStorage.annotate ?? "{}") };
let passage = null;
let entities = [];
let formerMarks = [];

const remember = () => (sessionStorage.annotate = JSON.stringify(state));
const bare = (marks) => marks.map(({ start, end, label, ids }) => ({ start, end, label, ids }));
const isSame = (one, other) => one.start === other.start && one.end === other.end && one.label === other.label;
const settled = (marks) => marks.map((mark) => ({ ...mark, ids: mark.ids ?? [] }));

// Marks

const selector = tokenSelector(element("passage"), {
  onSelect: (range, event) => addMark(range, chosen, event.shiftKey),
  onClick: (token, word, event) => (!event.shiftKey && removeInnermost(token)) || addMark(word, chosen, event.shiftKey),
  onLabelClick: ([start, end], label) => setMarks(entities.filter((e) => !isSame(e, { start, end, label }))),
});

const redraw = latest(async () => {
  const asked = entities;
  if (!passage) return;
  try {
    const marked = await call("marks", { key: passage.key, entities: bare(asked) });
    if (asked !== entities) return;
    entities = settled(marked.entities);
    selector.show(marked.html);
    showEntities();
  } catch (error) {
    fail(error);
  }
});

function setMarks(marks, isUndoable = true) {
  if (isUndoable) formerMarks.push(entities);
  entities = marks;
  state.drafts[passage.key] = bare(marks);
  remember();
  return redraw();
}

/** A new mark replaces one that it crosses or equals, and unless it is to nest, any of its label that it touches. */
function addMark([start, end], label, nests) {
  const stays = (e) => {
    const isNested = (e.start <= start && end <= e.end) !== (start <= e.start && e.end <= end);
    return e.end <= start || end <= e.start || (isNested && (nests || e.label !== label));
  };
  setMarks([...entities.filter(stays), { start, end, label }]);
}

function removeInnermost([start, end]) {
  const [innermost] = entities.filter((e) => e.start < end && start < e.end).sort((a, b) => a.end - a.start - (b.end - b.start));
  return innermost && setMarks(entities.filter((e) => e !== innermost));
}

function entityRow(entity) {
  const change = (changes) => setMarks(entities.flatMap((e) => (!isSame(e, entity) ? [e] : changes ? [{ ...e, ...changes }] : [])));
  const action = (text, title, onclick) => make("button", { className: "link", title, onclick }, text);
  const list = async (policy) => {
    const entry = { name: entity.text, label: entity.label, id: (policy !== "never" && entity.ids[0]) || null, policy };
    const { key } = passage;
    const isDone = await names.add(entry);
    if (key !== passage?.key) return;
    if (isDone && policy === "never") change(null);
    element("listed").textContent = element("edited").textContent;
    element("listed").classList.toggle("bad", !isDone);
  };
  const onchange = ({ target }) => change({ label: target.value, ids: null });
  const select = make("select", { ariaLabel: `The label of ${entity.text}`, onchange });
  select.append(...labels.map(({ label }) => new Option(label, label, false, label === entity.label)));
  select.style.setProperty("--hue", labels.find(({ label }) => label === entity.label)?.hue);
  const ids = entity.ids.length ? `ID ${entity.ids.map(isolated).join(", ")}` : "Find ID";
  return make(
    "li", {}, select, make("bdi", { className: "name" }, entity.text),
    make(
      "span", { className: "actions" },
      action(ids, "Search the lists for its ID", () => chooseId(entity, (ids) => change({ ids }))),
      action("Add to list", "Add this name to the lists, as evidence", () => list("evidence")),
      action("Block", "Never mark this name with this label", () => list("never")),
    ),
  );
}

function refusalRow({ start, end, text, label, why }) {
  return make(
    "li", {},
    make("span", {}, make("b", {}, isolated(text)), ` as ${isolated(label)}: ${withQuotesIsolated(why.detail)}`),
    make("button", { className: "link", onclick: () => addMark([start, end], label, false) }, "Mark"),
  );
}

function showEntities() {
  element("entities").replaceChildren(...entities.map(entityRow));
  const refused = (passage?.turned_down ?? []).filter((match) => !entities.some((entity) => isSame(entity, match)));
  const [summary, rows] = element("refusals").children;
  summary.textContent = `${counted(refused.length, "listed name")} turned down`;
  rows.replaceChildren(...refused.map(refusalRow));
  element("refusals").hidden = !refused.length;
}

function choose(label) {
  const range = selector.selected();
  if (range) addMark(range, label, false);
  chosen = label;
  for (const [at, button] of [...element("labels").children].entries()) button.ariaPressed = labels[at].label === label;
  element("passage").style.setProperty("--chosen", labels.find((each) => each.label === label).hue);
}

// Passages and decisions

function show(shown) {
  [passage, entities, formerMarks] = [shown, settled(shown?.entities ?? []), []];
  state.key = shown?.key ?? null;
  if (state.waiting === state.key) state.waiting = null;
  remember();
  selector.show(shown?.html ?? "<p>Every passage is done. Save the model, or start again with more text.</p>", shown ?? { text: "", tokens: [] });
  for (const side of ["before", "after"]) element(side).innerHTML = shown?.[side] ?? "";
  const status = { accepted: "Accepted earlier", skipped: "Skipped earlier" }[shown?.status];
  const about = [status, shown?.held_out && "Held out for the curve", shown?.source && isolated(shown.source)];
  element("about").textContent = about.filter(Boolean).join(" · ");
  element("listed").textContent = "";
  element("accept").disabled = element("skip").disabled = !shown;
  element("undo").disabled = !state.undos.length;
  element("leave").hidden = !status;
  showEntities();
  if (state.drafts[state.key]) setMarks(state.drafts[state.key]);
  if (element("task").getBoundingClientRect().top < 0) scrollTo(0, 0);
}

let isDeciding = false;

/** One step at a time: a key that is pressed before the next passage shows is not meant for it. */
async function step(work) {
  if (isDeciding) return;
  isDeciding = true;
  try {
    show(await work());
    report(null);
    refresh();
    showEarlier();
  } catch (error) {
    fail(error);
  }
  isDeciding = false;
}

const fetchPassage = async (key) => (await call("passage", { key })).passage;

function open(key) {
  step(() => {
    if (passage?.status === "new") state.waiting = passage.key;
    return fetchPassage(key);
  });
}

function decide(action) {
  if (!passage) return;
  step(async () => {
    const { key, revision, status } = passage;
    const marks = bare(entities);
    const answer = await call("decide", { key, revision, action, entities: marks, then: state.waiting }).catch(async (error) => {
      if (error.status !== 409) throw error;
      state.drafts[key] = marks;
      show(await fetchPassage(key));
      throw new Error(`${error.message} Your marks are still here: accept again to replace that decision, or leave it as it was.`);
    });
    const former = { action: { new: "withdraw", accepted: "accept", skipped: "skip" }[status], entities: bare(settled(passage.entities)) };
    state.undos = [...state.undos.slice(1 - MOST_UNDOS), { key, revision: answer.revision, former, marks }];
    delete state.drafts[key];
    return answer.passage;
  });
}

/** Take the last decision out of the file, and show its passage with the marks that it had. */
function undo() {
  if (!state.undos.length) return;
  step(async () => {
    const { key, revision, former, marks } = state.undos.at(-1);
    const answer = await call("decide", { key, revision, ...former, then: key }).catch((error) => {
      if (error.status === 409) state.undos.pop();
      throw error;
    });
    state.undos.pop();
    if (former.action === "withdraw") state.drafts[key] = marks;
    if (passage?.status === "new") state.waiting = passage.key;
    return answer.passage;
  });
}

function leave() {
  delete state.drafts[passage.key];
  open(state.waiting);
}

// The rest of the page

function fail(error) {
  if (error.status !== 401) return report(error);
  if (element("problem").querySelector("form") && !element("problem").hidden) return;
  const field = make("input", { type: "password", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(field.value.replace(/^.*#token=/, ""));
    location.reload();
  };
  report(error, make("form", { className: "row", onsubmit }, make("label", {}, "The token, or the whole link", field), make("button", {}, "Go on")));
  field.focus();
}

function showLabels(given) {
  if (given.map(({ label }) => label).join() !== labels.map(({ label }) => label).join()) {
    element("labels").replaceChildren(...given.map(({ label, hue }, at) => {
      const key = LABEL_KEYS[at] && make("kbd", {}, LABEL_KEYS[at]);
      const count = make("span", { className: "count", title: "Entities so far" });
      const button = make("button", { onclick: () => choose(label) }, key, make("bdi", {}, label), count);
      button.style.setProperty("--hue", hue);
      return button;
    }));
    element("find-label").replaceChildren(new Option("Any label", ""), ...given.map(({ label }) => new Option(label, label)));
    names.offerLabels(given.map(({ label }) => label));
    labels = given;
    choose(labels[0].label);
  }
  element("labels").querySelectorAll(".count").forEach((count, at) => (count.textContent = given[at].count.toLocaleString("en")));
}

let timer = null;

const refresh = latest(async () => {
  clearTimeout(timer);
  const progress = await call("progress", null, { quiet: true }).catch(() => null);
  if (progress) {
    showLabels(progress.labels);
    showProgress(progress);
  }
  timer = setTimeout(refresh, progress?.is_training ? 500 : 5000);
});

function onKey(event) {
  if (event.code === "Escape" && !element("linker").open) event.target.blur(); // Back from a field to the keys.
  const isControl = event.target.closest("button, summary, a") && ["Enter", "Space"].includes(event.code);
  if (isControl || event.target.closest("input, select, dialog") || event.altKey || element("linker").open) return;
  const label = labels[LABEL_KEYS.indexOf(event.code.replace(/^(Digit|Numpad|Key)/, ""))]?.label;
  const once = (action) => () => event.repeat || action(); // A key that is held down must not race through passages.
  const actions = event.ctrlKey || event.metaKey ? { KeyZ: () => formerMarks.length && setMarks(formerMarks.pop(), false) } : {
    [event.code]: label && (() => choose(label)),
    Enter: once(() => decide("accept")),
    NumpadEnter: once(() => decide("accept")),
    KeyA: once(() => decide("accept")),
    Space: once(() => decide("skip")),
    Backspace: once(undo),
    ArrowRight: () => selector.move(1, event.shiftKey),
    ArrowLeft: () => selector.move(-1, event.shiftKey),
    Delete: () => selector.selected() && removeInnermost(selector.selected()),
    Escape: selector.clear,
  };
  if (actions[event.code]) {
    event.preventDefault();
    actions[event.code]();
  }
}

const names = namesPanel(() => null);
const showEarlier = earlierPassages(open);
const clicks = {
  accept: () => decide("accept"),
  skip: () => decide("skip"),
  undo,
  leave,
  save: () => call("save", {}).then(showProgress, fail),
};
for (const [id, action] of Object.entries(clicks)) element(id).onclick = (event) => event.detail < 2 && action();
addEventListener("keydown", onKey);
// A click elsewhere hides the selection, which must then not be marked by the next label key.
addEventListener("pointerdown", (event) => event.target.closest("#labels") || selector.clear(), true);
// A button that kept the focus after a click would take Enter and Space for itself.
addEventListener("click", (event) => event.detail && event.target.closest("button, summary")?.blur());

step(async () => {
  showLabels((await call("progress")).labels);
  document.querySelector("main").hidden = false;
  return fetchPassage(state.key);
});
