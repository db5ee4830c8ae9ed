// The keyboard. A field keeps its keys until Enter or Escape leaves it.
"use strict";

/** Calls `to.step(direction)` and `mark()`. */
function listenForKeys(to) {
  const [next, previous] = [() => to.step(1), () => to.step(-1)];
  const letters = { j: next, k: previous, m: to.mark, "/": () => byId("search").select() };
  const arrows = { arrowdown: next, arrowright: next, arrowup: previous, arrowleft: previous };
  addEventListener("keydown", (event) => {
    const [key, { target }] = [event.key?.toLowerCase(), event];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.matches("input:not([type=checkbox])")) {
      if (key === "escape" || (key === "enter" && target.id !== "search")) target.blur();
      return;
    }
    const act = letters[key] ?? (target.matches("select") ? null : arrows[key]);
    if (!act) return;
    event.preventDefault();
    act();
  });
}
