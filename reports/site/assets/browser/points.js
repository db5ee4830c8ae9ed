// Drawing stars on a plot, as dots and rings.
"use strict";

const MOST_DISCS = 8000; // more stars than this are drawn as squares, which is quicker
const SQUARE_RADIUS_PX = 0.8;
const OUTLINED_RADIUS_PX = 2; // a larger disc gets an outline, so that yellow shows on white

class Points {
  /** The dots as last drawn, which serve again while only the rings change. */
  #layer = { canvas: make("canvas"), shown: null, look: "", radius: 0 };

  /** `plane()` says which columns are on the axes. */
  constructor(plot, plane) {
    Object.assign(this, { plot, plane });
  }

  /** Call `visit(x, y, star)`, in pixels, for each of these that is in the frame. */
  forEach(stars, visit) {
    const { frame, scales } = this.plot;
    const [xs, ys] = [STARS[this.plane().x], STARS[this.plane().y]];
    for (const star of stars) {
      const x = scales.x(xs[star]);
      const y = scales.y(ys[star]);
      if (x >= frame.left && x <= frame.right && y >= frame.top && y <= frame.bottom)
        visit(x, y, star);
    }
  }

  /** The stars `shown`, coloured by a column, over the rest. Returns their radius. */
  dots(shown, column) {
    const { canvas, context, view } = this.plot;
    const layer = this.#layer;
    const look = String([this.plane().label, column, view, canvas.width, canvas.height]);
    if (layer.shown !== shown || layer.look !== look) {
      Object.assign(layer, { shown, look, radius: this.#radiusFor(shown) });
      Object.assign(layer.canvas, { width: canvas.width, height: canvas.height });
      layer.canvas.getContext("2d").scale(devicePixelRatio, devicePixelRatio);
      if (shown.length < EVERY_STAR.length)
        this.#fill(EVERY_STAR, FILTERED_OUT_COLOUR, this.#radiusFor(EVERY_STAR));
      for (const { stars, colour } of groupsByColour(shown, column))
        this.#fill(stars, colour, layer.radius);
    }
    context.drawImage(layer.canvas, 0, 0, canvas.clientWidth, canvas.clientHeight);
    return layer.radius;
  }

  rings(stars, colour, radius, width) {
    const context = Object.assign(this.plot.context, { strokeStyle: colour, lineWidth: width });
    this.forEach(stars, (x, y) => {
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.stroke();
    });
  }

  #radiusFor(stars) {
    let count = 0;
    this.forEach(stars, () => count++);
    return count > MOST_DISCS ? SQUARE_RADIUS_PX : Math.min(3.5, 12 / count ** 0.25);
  }

  #fill(stars, colour, radius) {
    const context = Object.assign(this.#layer.canvas.getContext("2d"), {
      fillStyle: colour,
      strokeStyle: INK.faint,
      lineWidth: 0.5,
    });
    this.forEach(stars, (x, y) => {
      if (radius === SQUARE_RADIUS_PX)
        return context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.fill();
      if (radius > OUTLINED_RADIUS_PX && colour !== FILTERED_OUT_COLOUR) context.stroke();
    });
  }
}
