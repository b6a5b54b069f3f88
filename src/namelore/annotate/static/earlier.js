// The list of passages that are decided, from which one is opened to correct it.
import { call, element, latest, make, number, report } from "./client.js";

/** Returns a function that brings the list up to date. */
export function earlierPassages(onOpen) {
  let limit = 6;

  function row({ key, status, html }) {
    const button = make("button", { title: "Correct this passage", onclick: () => onOpen(key) });
    button.innerHTML = html; // The server has escaped the user's text.
    if (status === "skipped") button.append(make("span", { className: "faint" }, "skipped"));
    return make("li", {}, button);
  }

  const list = latest(async () => {
    const wanted = { query: element("find").value.toWellFormed(), label: element("find-label").value || null, limit };
    try {
      const { passages, total } = await call("earlier", wanted, { quiet: true });
      const nothing = make("li", { className: "faint" }, wanted.query || wanted.label ? "None found." : "None yet.");
      element("earlier").replaceChildren(...(total ? passages.map(row) : [nothing]));
      element("more").hidden = total === passages.length || limit === 1000;
      element("more").textContent = `${number(total - passages.length)} more`;
    } catch (error) {
      report(error);
    }
  });

  element("find").oninput = element("find-label").oninput = list;
  element("more").onclick = () => {
    limit = Math.min(limit * 5, 1000);
    list();
  };
  return list;
}
