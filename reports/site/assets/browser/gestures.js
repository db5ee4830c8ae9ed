// What a mouse or fingers do to a canvas. Points are [x, y], in CSS pixels from its corner.
"use strict";

const TAP_PX = 6;
const WHEEL_PX_PER_DOUBLING = 300;
const WHEEL_PX_PER_LINE = 30;

const pixelsBetween = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** Calls `to.tap(point)`, `drag(path)`, `drop(path)`, `zoom(point, factor)` and `reset()`. */
function listenForGestures(canvas, to) {
  const fingers = new Map();
  let path = null; // of a single finger; a pinch has none
  const pointOf = (event) => [event.offsetX, event.offsetY];

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, pointOf(event));
    path = fingers.size === 1 ? [pointOf(event)] : null;
  });

  canvas.addEventListener("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return;
    const [before, now] = [fingers.get(event.pointerId), pointOf(event)];
    fingers.set(event.pointerId, now);
    if (fingers.size === 2) {
      const [, other] = [...fingers].find(([id]) => id !== event.pointerId);
      to.zoom(other, (pixelsBetween(now, other) + 1) / (pixelsBetween(before, other) + 1));
    } else if (path && (path.length > 1 || pixelsBetween(path[0], now) > TAP_PX)) {
      path.push(now);
      to.drag(path);
    }
  });

  for (const type of ["pointerup", "pointercancel"]) {
    canvas.addEventListener(type, (event) => {
      fingers.delete(event.pointerId);
      if (path?.length > 1) to.drop?.(path);
      else if (path && type === "pointerup") to.tap?.(path[0]);
      path = null;
    });
  }

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? WHEEL_PX_PER_LINE : 1);
    to.zoom(pointOf(event), 2 ** (-pixels / WHEEL_PX_PER_DOUBLING));
  });

  canvas.addEventListener("dblclick", () => to.reset());
}
