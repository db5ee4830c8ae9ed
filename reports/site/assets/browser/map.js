// The stars as points. A click chooses one, and a box or a lasso selects a region.
"use strict";

const REACH_PX = 14;
const MOST_CORNERS = 60;
const MOST_DISCS = 8000; // more stars than this are drawn as squares, which is ten times as fast

class StarMap {
  plot = new Plot(byId("map"), { left: 52, right: 70, bottom: 38, top: 8 }, () => this.#paint());
  #scene = { shown: [], marks: [], star: null, region: null };
  #outline = null;

  /** Calls `to.choose(star)`, `select(region)` and `move(view)`, whose null is the whole plane. */
  constructor(to) {
    this.to = to;
    byId("plane").append(...Object.entries(PLANES).map(([name, { label }]) => new Option(label, name)));
    byId("colour").append(...Object.keys(COLOUR_RANGES).map((name) => new Option(QUANTITIES[name].label, name)));
    const zoom = (point, factor) => this.#move(this.plot.zoomed(point, factor));
    const reset = () => this.#move(null);
    const [tap, drag, drop] = [this.#tap, this.#drag, this.#drop].map((method) => method.bind(this));
    listenForGestures(byId("map"), { tap, drag, drop, zoom, reset });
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
    this.plot.view = Plot.isView(view) ? view : [...spanOf(this.#plane.x), ...spanOf(this.#plane.y)];
    this.plot.margins.left = this.#plane.y === "energy" ? 78 : 52;
    this.plot.redraw();
  }

  pixelOf(star) {
    const { x, y } = this.plot.scales;
    return [x(STARS[this.#plane.x][star]), y(STARS[this.#plane.y][star])];
  }

  #move(view) {
    if (view && !Plot.isView(view)) return;
    this.look(view);
    this.to.move(view);
  }

  #tap(point) {
    let [nearest, least] = [null, REACH_PX];
    this.#forEachVisible(this.#scene.shown, (x, y, star) => {
      const gap = pixelsBetween([x, y], point);
      if (gap < least) [nearest, least] = [star, gap];
    });
    if (nearest !== null) this.to.choose(nearest);
  }

  #drag(path) {
    const tool = byId("tool").value;
    if (tool === "pan") return this.#move(this.plot.dragged(path));
    const [[x0, y0], [x1, y1]] = [path[0], path.at(-1)];
    const lasso = path.filter((_, i) => i % Math.ceil(path.length / MOST_CORNERS) === 0);
    const corners = tool === "box" ? [[x0, y0], [x1, y0], [x1, y1], [x0, y1]] : lasso;
    this.#outline = new Region(byId("plane").value, corners.map((point) => this.plot.valuesAt(point)));
    this.plot.redraw();
  }

  #drop() {
    if (this.#outline?.corners.length > 2) this.to.select(this.#outline);
    this.#outline = null;
    this.plot.redraw();
  }

  #forEachVisible(stars, visit) {
    const [{ left, right, bottom, top }, scales] = [this.plot.frame, this.plot.scales];
    const [xs, ys] = [STARS[this.#plane.x], STARS[this.#plane.y]];
    for (const star of stars) {
      const x = scales.x(xs[star]);
      const y = scales.y(ys[star]);
      if (x >= left && x <= right && y >= top && y <= bottom) visit(x, y, star);
    }
  }

  #paint() {
    const [{ plot }, { shown, marks, star, region }, colour] = [this, this.#scene, byId("colour").value];
    plot.within(() => {
      if (shown.length < EVERY_STAR.length) this.#dots(EVERY_STAR, FILTERED_OUT_COLOUR, this.#radiusFor(EVERY_STAR));
      const radius = this.#radiusFor(shown);
      for (const group of groupsByColour(shown, colour)) this.#dots(group.stars, group.colour, radius);
      this.#rings(marks, INK.black, radius + 2.5, 1.2);
      this.#rings(star === null ? [] : [star], INK.red, radius + 5, 2);
      this.#trace(this.#outline ?? region);
    });
    plot.axes(titleOf(this.#plane.x), titleOf(this.#plane.y));
    drawColourBar(plot, colour);
    byId("map-note").textContent = this.#note();
  }

  #radiusFor(stars) {
    let count = 0;
    this.#forEachVisible(stars, () => count++);
    return count > MOST_DISCS ? 0.8 : Math.min(3.5, 12 / count ** 0.25);
  }

  #dots(stars, colour, radius) {
    const { context } = this.plot;
    context.fillStyle = colour;
    this.#forEachVisible(stars, (x, y) => {
      if (radius < 1) return context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.fill();
    });
  }

  #rings(stars, colour, radius, width) {
    const context = Object.assign(this.plot.context, { strokeStyle: colour, lineWidth: width });
    this.#forEachVisible(stars, (x, y) => {
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.stroke();
    });
  }

  #trace(region) {
    if (region?.plane !== byId("plane").value) return;
    const { x, y } = this.plot.scales;
    this.plot.line([...region.corners, region.corners[0]].map(([a, b]) => [x(a), y(b)]), INK.blue, 1.5);
  }

  #note() {
    const [xs, ys] = [STARS[this.#plane.x], STARS[this.#plane.y]];
    const absent = this.#scene.shown.filter((star) => Number.isNaN(xs[star] + ys[star])).length;
    const key = "Pale: filtered out. Grey: no value. Ringed: marked.";
    return absent ? `${key} Not on this plot: ${counted(absent, "listed star")}.` : key;
  }
}
