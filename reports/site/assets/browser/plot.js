// A canvas with labelled axes, whose view can be moved.
// It is our own because Plotly took five times as long to open a survey, and cannot be pinched.
"use strict";

const INK = {
  black: "#1c2330",
  faint: "#566072",
  rule: "#d8dce3",
  blue: "#1f5fa8",
  red: "#c8402f",
};
const FONT = "12px system-ui, sans-serif";
const TICK_GAP_PX = { x: 75, y: 40 };
// Beyond these, a view is not zoomed in or out.
const [LEAST_SPAN, FARTHEST] = [1e-4, 1e8];

/** Round values between two others, about `count` of them, each with its text. */
function ticksBetween(a, b, count) {
  const rough = Math.abs(b - a) / Math.max(count, 2);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade * 1.3 >= rough);
  const first = Math.ceil(Math.min(a, b) / step);
  const length = Math.floor(Math.max(a, b) / step) - first + 1;
  const decimals = Math.max(0, -Math.floor(Math.log10(step)));
  const values = Array.from({ length }, (_, i) => (first + i) * step);
  return values.map((value) => ({ value, text: withMinus(value.toFixed(decimals)) }));
}

class Plot {
  /** The values at the left, right, bottom and top edges. */
  view = [0, 1, 0, 1];
  #isAwaitingFrame = false;

  /** `paint` draws the whole of it, whenever that is needed. */
  constructor(canvas, margins, paint) {
    Object.assign(this, { canvas, margins, paint, context: canvas.getContext("2d") });
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  /** The edges of the plotting area, in pixels. */
  get frame() {
    const { left, right, bottom, top } = this.margins;
    return {
      left,
      top,
      right: this.canvas.clientWidth - right,
      bottom: this.canvas.clientHeight - bottom,
    };
  }

  /** Functions from values to pixels. */
  get scales() {
    const [{ left, right, bottom, top }, [x0, x1, y0, y1]] = [this.frame, this.view];
    return {
      x: (value) => left + ((value - x0) / (x1 - x0)) * (right - left),
      y: (value) => bottom + ((value - y0) / (y1 - y0)) * (top - bottom),
    };
  }

  valuesAt([x, y]) {
    const [{ left, right, bottom, top }, [x0, x1, y0, y1]] = [this.frame, this.view];
    return [
      x0 + ((x - left) / (right - left)) * (x1 - x0),
      y0 + ((y - bottom) / (top - bottom)) * (y1 - y0),
    ];
  }

  /** The view after the last step of a drag. */
  dragged(path) {
    const [before, now] = path.slice(-2).map((point) => this.valuesAt(point));
    return this.view.map((edge, i) => edge + before[i >> 1] - now[i >> 1]);
  }

  /** The view enlarged about a point. */
  zoomed(point, factor) {
    const centre = this.valuesAt(point);
    return this.view.map((edge, i) => centre[i >> 1] + (edge - centre[i >> 1]) / factor);
  }

  static isView(edges) {
    const isSpan = (a, b) => Math.abs(a - b) > LEAST_SPAN && Math.abs(a) + Math.abs(b) < FARTHEST;
    return edges?.length === 4 && isSpan(edges[0], edges[1]) && isSpan(edges[2], edges[3]);
  }

  redraw() {
    if (this.#isAwaitingFrame) return;
    this.#isAwaitingFrame = true;
    requestAnimationFrame(() => {
      this.#isAwaitingFrame = false;
      if (!this.canvas.clientWidth || !this.canvas.clientHeight) return;
      this.canvas.width = Math.round(this.canvas.clientWidth * devicePixelRatio);
      this.canvas.height = Math.round(this.canvas.clientHeight * devicePixelRatio);
      this.context.scale(devicePixelRatio, devicePixelRatio);
      this.paint();
    });
  }

  /** Run `draw`, which leaves no mark outside the frame. */
  within(draw) {
    const { left, right, bottom, top } = this.frame;
    this.context.save();
    this.context.beginPath();
    this.context.rect(left, top, right - left, bottom - top);
    this.context.clip();
    draw();
    this.context.restore();
  }

  /** Through points in pixels, with a gap at each NaN. */
  line(points, colour, width = 1) {
    const { context } = this;
    let isJoined = false;
    context.beginPath();
    for (const [x, y] of points) {
      if (isJoined) context.lineTo(x, y);
      else context.moveTo(x, y);
      isJoined = !Number.isNaN(y);
    }
    Object.assign(context, { strokeStyle: colour, lineWidth: width, lineJoin: "round" }).stroke();
  }

  text(text, x, y, { align = "center", colour = INK.faint, isUpright = false } = {}) {
    const { context } = this;
    context.save();
    context.translate(x, y);
    if (isUpright) context.rotate(-Math.PI / 2);
    Object.assign(context, {
      font: FONT,
      fillStyle: colour,
      textAlign: align,
      textBaseline: "middle",
    });
    context.fillText(text, 0, 0);
    context.restore();
  }

  /** A thin upright or level line. */
  rule(x0, y0, x1, y1, colour = INK.faint) {
    this.context.fillStyle = colour;
    this.context.fillRect(x0 - 0.5, y0 - 0.5, x1 - x0 + 1, y1 - y0 + 1);
  }

  axes(xTitle, yTitle) {
    const { left, right, bottom, top } = this.frame;
    const { x, y } = this.scales;
    const [x0, x1, y0, y1] = this.view;
    for (const { value, text } of ticksBetween(x0, x1, (right - left) / TICK_GAP_PX.x)) {
      this.rule(x(value), bottom, x(value), bottom + 4);
      this.text(text, x(value), bottom + 13);
    }
    for (const { value, text } of ticksBetween(y0, y1, (bottom - top) / TICK_GAP_PX.y)) {
      this.rule(left - 4, y(value), left, y(value));
      this.text(text, left - 6, y(value), { align: "right" });
    }
    this.rule(left, top, left, bottom);
    this.rule(left, bottom, right, bottom);
    this.text(xTitle, (left + right) / 2, bottom + 29, { colour: INK.black });
    this.text(yTitle, 7, (top + bottom) / 2, { colour: INK.black, isUpright: true });
  }
}
