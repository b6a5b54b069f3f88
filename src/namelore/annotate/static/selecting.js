// Choosing tokens in a drawn passage, by pointer or by arrow keys. The server counts offsets in code points.

/** Gives `onSelect` a range that was dragged over, and `onClick` a word or a label that was clicked. */
export function tokenSelector(container, { onSelect, onClick, onLabelClick }) {
  let characters = [];
  let tokens = [];
  let anchor = null; // The numbers of the tokens at which the selection began and now ends.
  let head = null;
  let drag = null;

  /** A function from two offsets to a DOM range, for the passage as it is drawn now. */
  function ranges() {
    const starts = [];
    const ends = [null];
    const walker = document.createTreeWalker(container, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      let unit = 0;
      for (const character of walker.currentNode.data) {
        // The browser reads a carriage return and the line feed after it as one character.
        if (characters[starts.length] === "\r" && characters[starts.length + 1] === "\n") {
          starts.push([walker.currentNode, unit]);
          ends.push([walker.currentNode, unit]);
        }
        starts.push([walker.currentNode, unit]);
        ends.push([walker.currentNode, (unit += character.length)]);
      }
    }
    return (start, end) => {
      const range = new Range();
      range.setStart(...starts[start]);
      range.setEnd(...ends[end]);
      return range;
    };
  }

  /** Boxes are measured, since in mixed-direction text a caret's offset may belong to a distant word. */
  function tokenBoxes() {
    const rangeOf = ranges();
    return tokens.flatMap((token, at) => [...rangeOf(...token).getClientRects()].map((box) => ({ at, box })));
  }

  function nearest(boxes, { clientX: x, clientY: y }) {
    let best = { distance: Infinity };
    for (const { at, box } of boxes) {
      const distance = Math.max(box.left - x, x - box.right, 0) + 20 * Math.max(box.top - y - 6, y - box.bottom - 6, 0);
      if (distance < best.distance) best = { at, distance };
    }
    return best;
  }

  const selected = () => anchor === null ? null : [tokens[Math.min(anchor, head)][0], tokens[Math.max(anchor, head)][1]];

  function select(from, to = from) {
    [anchor, head] = [from, to];
    if (container.contains(getSelection().anchorNode) || from !== null) getSelection().removeAllRanges();
    if (from !== null) getSelection().addRange(ranges()(...selected()));
  }

  /** A token with those that half-spaces tie to it, which a reader of Persian sees as one word. */
  function wordAt(at) {
    const isTied = (left) => tokens[left] && tokens[left + 1] && characters.slice(tokens[left][1], tokens[left + 1][0]).join("") === "\u200c";
    let [first, last] = [at, at];
    while (isTied(first - 1)) first--;
    while (isTied(last)) last++;
    return [tokens[first][0], tokens[last][1]];
  }

  container.addEventListener("mousedown", (event) => event.button === 0 && event.preventDefault());
  container.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !tokens.length) return;
    document.activeElement?.blur();
    const boxes = tokenBoxes();
    drag = { boxes, first: nearest(boxes, event), x: event.clientX, label: event.target.closest(".label"), hasMoved: false };
    container.setPointerCapture(event.pointerId);
  });
  container.addEventListener("pointermove", (event) => {
    if (!drag) return;
    const { at } = nearest(drag.boxes, event);
    drag.hasMoved ||= at !== drag.first.at || Math.abs(event.clientX - drag.x) > 6;
    if (drag.hasMoved) select(drag.first.at, at);
  });
  container.addEventListener("pointercancel", () => {
    drag = null;
    select(null);
  });
  container.addEventListener("click", (event) => {
    // The second click of a double click would take back what the first did.
    if (drag && !drag.hasMoved && event.detail < 2) {
      if (drag.label) onLabelClick(drag.label.dataset.span.split(",").map(Number), drag.label.dataset.label);
      else if (drag.first.distance < 8) onClick(tokens[drag.first.at], wordAt(drag.first.at), event);
    }
    drag = null;
  });
  container.addEventListener("pointerup", (event) => {
    if (!drag?.hasMoved) return;
    const range = selected();
    drag = null;
    select(null);
    onSelect(range, event);
  });

  return {
    selected,
    clear: () => select(null),
    show(html, passage = null) {
      container.innerHTML = html; // The server has escaped the user's text.
      if (passage) [characters, tokens, anchor, head, drag] = [[...passage.text], passage.tokens, null, null, null];
      else if (anchor !== null) select(anchor, head);
    },
    /** Move the selection by a token to the right (1) or left (-1), or extend it. */
    move(step, extend) {
      if (!tokens.length) return;
      const forward = container.firstElementChild.dir === "rtl" ? -step : step;
      const to = head === null ? (forward > 0 ? 0 : tokens.length - 1) : Math.min(Math.max(head + forward, 0), tokens.length - 1);
      select(extend && anchor !== null ? anchor : to, to);
    },
  };
}
