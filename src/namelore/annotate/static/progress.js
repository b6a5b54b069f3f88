// The learning curve, the state of training, and saving the model.
import { counted, element, make, number } from "./client.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [300, 150, 28, 10, 8, 20];
const [FEWEST_ENTITIES, ENOUGH_ENTITIES] = [5, 50]; // Held out: to draw a curve, and to trust it.
const percent = (share) => (100 * share).toFixed(0);

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function chart(points) {
  const most = Math.max(points.at(-1).passages, 1);
  const x = ({ passages }) => LEFT + ((WIDTH - LEFT - RIGHT) * passages) / most;
  const y = ({ f1 }) => TOP + (HEIGHT - TOP - BOTTOM) * (1 - f1);
  const describe = (point) => `F1 ${percent(point.f1)} after ${counted(point.passages, "passage")}`;
  return shape(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": points.map(describe).join("; ") },
    ...[0, 0.25, 0.5, 0.75, 1].flatMap((f1) => [
      shape("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y({ f1 }), y2: y({ f1 }) }),
      shape("text", { x: LEFT - 5, y: y({ f1 }) + 4, "text-anchor": "end" }, percent(f1)),
    ]),
    shape("text", { x: LEFT, y: HEIGHT - 4 }, "0"),
    shape("text", { x: WIDTH - RIGHT, y: HEIGHT - 4, "text-anchor": "end" }, `${counted(points.at(-1).passages, "passage")} learnt from`),
    shape("polyline", { points: points.map((point) => `${x(point)},${y(point)}`).join(" ") }),
    ...points.map((point) => shape("circle", { cx: x(point), cy: y(point), r: 2.5 }, shape("title", {}, describe(point)))),
  );
}

function advice(points) {
  const last = points.at(-1);
  if (!last) return "Every fifth passage is chosen at random and never trained on. The curve appears once a few of those are labelled.";
  if (last.entities < ENOUGH_ENTITIES) return `A rough figure, until about ${ENOUGH_ENTITIES} entities are held out.`;
  const half = points.findLast((point) => point.passages && point.passages <= last.passages / 2);
  if (!half) return "";
  const gain = Math.round(100 * (last.f1 - half.f1));
  const since = `since ${counted(half.passages, "passage")}`;
  return gain > 1 ? `Up ${gain} points ${since}: more labels still help.` : `No clear gain ${since}: more labels may add little.`;
}

function trainingState({ arch, learnt_from: learntFrom, is_training: isTraining, is_suggesting: isSuggesting }) {
  if (learntFrom === null) return isTraining ? "Training the first model…" : "A model is trained once a few passages are labelled.";
  const model = `The newest model (${arch}, ${counted(learntFrom, "passage")})`;
  const role = isSuggesting ? "marks the text" : "is not yet shown to beat what you began with, so that still marks the text";
  return `${model} ${role}.${isTraining ? " Training the next…" : ""}`;
}

export function showProgress(progress) {
  const { accepted, skipped, saved } = progress;
  const curve = progress.curve.filter((point) => point.entities >= FEWEST_ENTITIES);
  const last = curve.at(-1);
  element("tally").textContent = `${number(accepted)} accepted${skipped ? `, ${number(skipped)} skipped` : ""}, in ${progress.file}`;
  const drawn = JSON.stringify([curve, progress.held_out]);
  if (element("curve").dataset.drawn !== drawn) {
    element("curve").dataset.drawn = drawn;
    const basis = last && ` F1 on ${counted(last.entities, "entity", "entities")} in ${counted(progress.held_out, "held-out passage")}`;
    element("curve").replaceChildren(...(last ? [make("p", { className: "faint" }, make("b", {}, percent(last.f1)), basis), chart(curve)] : []));
  }
  element("advice").textContent = advice(curve);
  element("training").textContent = trainingState(progress);
  element("notes").replaceChildren(...progress.notes.map((note) => make("p", {}, note)));
  element("save").disabled = progress.learnt_from === null;
  const where = !saved ? "" : `${progress.is_saved ? "Saved" : "An earlier model is saved"} in ${saved}`;
  if (element("saved").textContent !== where) element("saved").textContent = where;
}
