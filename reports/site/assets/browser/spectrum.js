// The chosen star's spectrum, its model and its labelled neighbour. The zoom outlasts the star.
"use strict";

const WHOLE_BAND = [INDEX.wavelength[0], INDEX.wavelength.at(-1)];
// In Å, in air.
const BANDS = {
  All: WHOLE_BAND,
  "H & K": [3880, 4020],
  "G band": [4220, 4400],
  "Mg b": [5100, 5260],
};
const LINES = { K: 3933.7, H: 3968.5, Hδ: 4101.7, CH: 4305, Hγ: 4340.5, Hβ: 4861.3, "Mg b": 5175 };
const SPECTRUM_MARGINS_PX = { left: 52, right: 18, bottom: 38, top: 18 };
const LETTER_PX = 8;
const NARROWEST_ANGSTROM = 30;

class SpectrumPanel {
  plot = new Plot(byId("spectrum"), SPECTRUM_MARGINS_PX, () => this.#paint());
  /** What is drawn: each has a `label`, a `colour` and a normalised `flux`. */
  curves = [];
  #band = WHOLE_BAND;
  #message = "";
  #details = null;
  #choices = [];
  #neighbour = null;

  /** Calls `to.move(band)`, whose null is all wavelengths. */
  constructor(to) {
    const move = (band) => {
      this.look(band.slice(0, 2));
      to.move(this.#band.every((edge, i) => edge === WHOLE_BAND[i]) ? null : this.#band);
    };
    listenForGestures(byId("spectrum"), {
      drag: (path) => move(this.plot.dragged(path)),
      zoom: (point, factor) =>
        move(this.plot.zoomed(point, Math.min(factor, this.#width / NARROWEST_ANGSTROM))),
      reset: () => move(WHOLE_BAND),
    });
    for (const [name, band] of Object.entries(BANDS)) {
      byId("bands").append(make("button", { onclick: () => move(band) }, name), " ");
    }
    byId("visit").onchange = byId("neighbour").onchange = () => this.#update();
  }

  get #width() {
    return this.#band[1] - this.#band[0];
  }

  /** At these wavelengths, or the nearest that there are. */
  look(band) {
    const [first, last] = band?.[1] > band?.[0] ? band : WHOLE_BAND;
    const width = clamped(last - first, NARROWEST_ANGSTROM, WHOLE_BAND[1] - WHOLE_BAND[0]);
    const start = clamped(first, WHOLE_BAND[0], WHOLE_BAND[1] - width);
    this.#band = [start, start + width];
    this.#reframe();
  }

  /** The message stands in for the plot if there are no `details`, or no spectrum in them. */
  show(details, message = "This star has no low-resolution spectrum.") {
    [this.#details, this.#message, this.#neighbour] = [details, message, null];
    this.#choices = choicesAmong(details?.visits ?? []);
    byId("visit").replaceChildren(...this.#choices.map(({ label }) => new Option(label)));
    byId("visit").hidden = this.#choices.length < 2;
    this.#update();
  }

  /** Its `label` and, unless that failed to load, its `visit`. */
  showNeighbour(neighbour) {
    this.#neighbour = neighbour;
    this.#update();
  }

  #update() {
    const choice = this.#choices[byId("visit").selectedIndex];
    this.curves = choice ? this.#curvesOf(choice) : [];
    const entry = ({ label, colour }) => make("span", { style: `--line: ${colour}` }, label);
    byId("legend").replaceChildren(...this.curves.map(entry));
    this.#reframe();
  }

  #curvesOf({ label, visits }) {
    const { model, values } = this.#details;
    const isAtRest = visits.every((visit) => !Number.isNaN(visit.rest_shift));
    const flux = meanOf(visits);
    const curves = [{ label: label + (isAtRest ? "" : ", as observed"), colour: INK.black, flux }];
    if (model) {
      const origin = Number.isNaN(values.teff) ? "a flagged fit" : "the star's parameters";
      // With the spectrum's gaps, so that the two are normalised alike.
      const seen = model.map((value, pixel) => (Number.isNaN(flux[pixel]) ? NaN : value));
      curves.push({ label: `Model of ${origin}`, colour: INK.red, flux: normalised(seen) });
    }
    if (this.#neighbour && byId("neighbour").checked) {
      const lowered = this.#neighbour.visit
        ? meanOf([this.#neighbour.visit]).map((value) => value - 1)
        : [];
      curves.push({ label: this.#neighbour.label, colour: INK.blue, flux: lowered });
    }
    return curves;
  }

  #reframe() {
    this.plot.view = [...this.#band, byId("neighbour").checked ? -1 : 0, 1.5];
    this.plot.redraw();
  }

  #paint() {
    const { plot } = this;
    const [{ x, y }, { left, right, bottom, top }] = [plot.scales, plot.frame];
    if (!this.curves.length)
      return plot.text(this.#message, (left + right) / 2, (top + bottom) / 2);
    this.#labelLines();
    plot.within(() => {
      for (const { flux, colour } of this.curves) {
        const points = Array.from(flux, (value, pixel) => [x(INDEX.wavelength[pixel]), y(value)]);
        plot.line(points, colour);
      }
    });
    plot.axes("Rest wavelength in air (Å)", "Normalised flux");
  }

  /** A name that would overlap the one before is left out. */
  #labelLines() {
    const { plot } = this;
    const { left, right, bottom, top } = plot.frame;
    let taken = -Infinity;
    for (const [name, wavelength] of Object.entries(LINES)) {
      const x = plot.scales.x(wavelength);
      if (x < left || x > right) continue;
      plot.rule(x, top, x, bottom, INK.rule);
      const reach = (name.length * LETTER_PX) / 2;
      if (x - reach < taken) continue;
      plot.text(name, x, top - 8);
      taken = x + reach;
    }
  }
}
