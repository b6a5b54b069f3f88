const filters = document.getElementById("filters");
const groups = [...document.getElementById("mistakes").children].map((item) => ({
  item,
  labels: item.dataset.labels.split(" "),
  text: [...item.querySelectorAll(".name")].map((part) => part.textContent).join("\n").toLowerCase(),
}));

const boxes = [...filters.querySelectorAll("[type=checkbox]")];
const totals = boxes.map((box) => box.nextElementSibling.textContent);

function apply() {
  const label = filters.querySelector("select").value;
  const wanted = filters.querySelector("[type=search]").value.trim().toLowerCase();
  const kinds = new Map(boxes.map((box) => [box.value, { isShown: box.checked, count: 0 }]));
  let shown = 0;
  for (const { item, labels, text } of groups) {
    const kind = kinds.get(item.dataset.kind);
    const count = (!label || labels.includes(label)) && text.includes(wanted) ? Number(item.dataset.count) : 0;
    item.hidden = !(count && kind.isShown);
    kind.count += count;
    if (!item.hidden) shown += count;
  }
  // Without a filter, the counts include the rarest mistakes, which a large report leaves out.
  boxes.forEach((box, at) => {
    box.nextElementSibling.textContent = label || wanted ? kinds.get(box.value).count.toLocaleString("en") : totals[at];
  });
  filters.querySelector("output").value = `${shown.toLocaleString("en")} shown`;
}

filters.addEventListener("input", apply);
// After Back, the browser restores the controls only once the page has loaded, and sends no input event.
addEventListener("pageshow", () => setTimeout(apply));
apply();
