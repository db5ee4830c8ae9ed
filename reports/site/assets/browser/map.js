// The map of the stars. A click chooses one, and a box or a lasso selects a region.
"use strict";

const REACH_PX = 14;
const MAP_MARGINS_PX = { left: 56, right: 70, bottom: 38, top: 8 };
const WIDE_MARGIN_PX = 84;
const MOST_CORNERS = 60;

/** From the path of a drag to the corners of what it selects. */
const OUTLINES = {
  box: (path) => [path[0], [path.at(-1)[0], path[0][1]], path.at(-1), [path[0][0], path.at(-1)[1]]],
  lasso: (path) => path.filter((_, i) => i % Math.ceil(path.length / MOST_CORNERS) === 0),
};

/** With the choices whose column has any values, or else with the first. */
function fillMenu(id, choices) {
  const useful = choices.filter(({ column }) => hasValues(column));
  const offered = useful.length ? useful : choices.slice(0, 1);
  byId(id).append(...offered.map(({ label, name }) => new Option(label, name)));
}

class StarMap {
  plot = new Plot(byId("map"), { ...MAP_MARGINS_PX }, () => this.#paint());
  #scene = { shown: [], marks: [], star: null, region: null };
  #points = new Points(this.plot, () => this.#plane);
  #outline = null;

  /** Calls `to.choose(star)`, `select(region)` and `move(view)`, whose null is the whole plane. */
  constructor(to) {
    this.to = to;
    fillMenu(
      "plane",
      Object.entries(PLANES).map(([name, { label, y }]) => ({ name, label, column: y })),
    );
    fillMenu(
      "colour",
      Object.keys(COLOUR_RANGES).map((name) => ({
        name,
        label: QUANTITIES[name].label,
        column: name,
      })),
    );
    const zoom = (point, factor) => this.#move(this.plot.zoomed(point, factor));
    const reset = () => this.#move(null);
    listenForGestures(byId("map"), {
      tap: (point) => this.#tap(point),
      drag: (path) => this.#drag(path),
      drop: () => this.#drop(),
      zoom,
      reset,
    });
    byId("zoom-in").onclick = () => zoom(this.#middle, 2);
    byId("zoom-out").onclick = () => zoom(this.#middle, 1 / 2);
    byId("zoom-reset").onclick = reset;
  }

  get #plane() {
    return PLANES[byId("plane").value];
  }

  get #middle() {
    const { left, right, bottom, top } = this.plot.frame;
    return [(left + right) / 2, (top + bottom) / 2];
  }

  /** Any of the stars `shown`, the `marks`, the chosen `star` and the `region`. */
  show(changes) {
    Object.assign(this.#scene, changes);
    this.plot.redraw();
  }

  /** Anything but a view gives the whole plane. */
  look(view) {
    this.plot.view = Plot.isView(view)
      ? view
      : [...spanOf(this.#plane.x), ...spanOf(this.#plane.y)];
    this.plot.margins.left = this.#plane.hasLongTicks ? WIDE_MARGIN_PX : MAP_MARGINS_PX.left;
    this.plot.redraw();
  }

  #move(view) {
    if (view && !Plot.isView(view)) return;
    this.look(view);
    this.to.move(view);
  }

  #tap(point) {
    let [nearest, least] = [null, REACH_PX];
    this.#points.forEach(this.#scene.shown, (x, y, star) => {
      const gap = pixelsBetween([x, y], point);
      if (gap < least) [nearest, least] = [star, gap];
    });
    if (nearest !== null) this.to.choose(nearest);
  }

  #drag(path) {
    const tool = byId("tool").value;
    if (tool === "pan") return this.#move(this.plot.dragged(path));
    const corners = OUTLINES[tool](path).map((point) => this.plot.valuesAt(point));
    this.#outline = new Region(byId("plane").value, corners);
    this.plot.redraw();
  }

  #drop() {
    if (this.#outline?.corners.length > 2) this.to.select(this.#outline);
    this.#outline = null;
    this.plot.redraw();
  }

  #paint() {
    const { plot } = this;
    const { shown, marks, star, region } = this.#scene;
    plot.within(() => {
      const radius = this.#points.dots(shown, byId("colour").value);
      this.#points.rings(marks, INK.black, radius + 2.5, 1.2);
      this.#points.rings(star === null ? [] : [star], INK.red, radius + 5, 2);
      this.#trace(this.#outline ?? region);
    });
    plot.axes(titleOf(this.#plane.x), titleOf(this.#plane.y));
    drawColourBar(plot, byId("colour").value);
    byId("map-note").textContent = this.#note();
  }

  #trace(region) {
    if (region?.plane !== byId("plane").value) return;
    const { x, y } = this.plot.scales;
    const corners = region.corners.map(([a, b]) => [x(a), y(b)]);
    this.plot.line([...corners, corners[0]], INK.blue, 1.5);
  }

  #note() {
    const [xs, ys] = [STARS[this.#plane.x], STARS[this.#plane.y]];
    const absent = this.#scene.shown.filter((star) => Number.isNaN(xs[star] + ys[star])).length;
    const key = "Pale: filtered out. Grey: no value. Ringed: marked.";
    return absent ? `${key} Not on this plot: ${counted(absent, "listed star")}.` : key;
  }
}
