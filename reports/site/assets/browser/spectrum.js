// The chosen star's spectrum, its model and its labelled neighbour. The zoom outlasts the star.
"use strict";

const WHOLE_BAND = [INDEX.wavelength[0], INDEX.wavelength.at(-1)];
// In Å, in air.
const BANDS = { All: WHOLE_BAND, "H & K": [3880, 4020], "G band": [4220, 4400], "Mg b": [5100, 5260] };
const LINES = { K: 3933.7, H: 3968.5, Hδ: 4101.7, CH: 4305, Hγ: 4340.5, Hβ: 4861.3, "Mg b": 5175 };
const LETTER_PX = 8;
const NARROWEST_ANGSTROM = 30;
const SMOOTHING_PIXELS = 75;
const BRIGHTEST_LEVEL = 3; // times the smooth curve; a cosmic ray counts for no more in it

/** A mean over a triangular window, which skips NaN. */
function smoothed(flux) {
  return flux.map((_, centre) => {
    let [sum, total] = [0, 0];
    for (let offset = 1 - SMOOTHING_PIXELS; offset < SMOOTHING_PIXELS; offset++) {
      if (!Number.isFinite(flux[centre + offset])) continue;
      sum += (SMOOTHING_PIXELS - Math.abs(offset)) * flux[centre + offset];
      total += SMOOTHING_PIXELS - Math.abs(offset);
    }
    return sum / total;
  });
}

function normalised(flux) {
  const rough = smoothed(flux.map(Math.abs));
  const level = smoothed(flux.map((value, pixel) => Math.min(value, BRIGHTEST_LEVEL * rough[pixel])));
  return flux.map((value, pixel) => (level[pixel] > 0 ? value / level[pixel] : NaN));
}

/** Of normalised visits, each weighted by the square of its S/N. */
function meanOf(visits) {
  const [sum, total] = [new Float32Array(PIXELS), new Float32Array(PIXELS)];
  for (const visit of visits) {
    const weight = Math.max(visit.snr, 0.1) ** 2;
    normalised(fluxOf(visit)).forEach((value, pixel) => {
      if (Number.isNaN(value)) return;
      sum[pixel] += weight * value;
      total[pixel] += weight;
    });
  }
  return sum.map((value, pixel) => value / total[pixel]);
}

/** What can be drawn: the mean of the visits, without flagged ones if there are others, and each. */
function choicesAmong(visits) {
  const low = visits.filter((visit) => !visit.is_high);
  const unflagged = low.filter((visit) => visit.flags === 0);
  const added = unflagged.length ? unflagged : low;
  const label = (visit) => `${visit.instrument}, ${dateOf(visit.mjd)}, S/N ${valueOf(visit, "snr")}`;
  const singles = low.map((visit) => ({ label: label(visit), visits: [visit] }));
  if (added.length < 2) return singles.sort((a, b) => added.includes(b.visits[0]) - added.includes(a.visits[0]));
  const kind = added.length < low.length ? "unflagged visit" : "visit";
  return [{ label: `Mean of ${counted(added.length, kind)}`, visits: added }, ...singles];
}

class SpectrumPanel {
  plot = new Plot(byId("spectrum"), { left: 52, right: 8, bottom: 38, top: 18 }, () => this.#paint());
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
      zoom: (point, factor) => move(this.plot.zoomed(point, Math.min(factor, this.#width / NARROWEST_ANGSTROM))),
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
    const width = Math.min(Math.max(last - first, NARROWEST_ANGSTROM), WHOLE_BAND[1] - WHOLE_BAND[0]);
    const start = Math.min(Math.max(first, WHOLE_BAND[0]), WHOLE_BAND[1] - width);
    this.#band = [start, start + width];
    this.#reframe();
  }

  /** Draw nothing but a message. */
  clear(message) {
    this.show(null, message);
  }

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
    const curves = [{ label: label + (isAtRest ? "" : ", as observed"), colour: INK.black, flux: meanOf(visits) }];
    if (model) {
      const origin = Number.isNaN(values.teff) ? "a flagged fit" : "the star's parameters";
      curves.push({ label: `Model of ${origin}`, colour: INK.red, flux: normalised(model) });
    }
    if (this.#neighbour && byId("neighbour").checked) {
      const flux = this.#neighbour.visit ? meanOf([this.#neighbour.visit]).map((value) => value - 1) : [];
      curves.push({ label: this.#neighbour.label, colour: INK.blue, flux });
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
    if (!this.curves.length) return plot.text(this.#message, (left + right) / 2, (top + bottom) / 2);
    this.#labelLines();
    plot.within(() => {
      for (const { flux, colour } of this.curves) {
        plot.line(Array.from(flux, (value, pixel) => [x(INDEX.wavelength[pixel]), y(value)]), colour);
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
      plot.line([[x, top], [x, bottom]], INK.rule);
      const reach = (name.length * LETTER_PX) / 2;
      if (x - reach < taken) continue;
      plot.text(name, x, top - 8);
      taken = x + reach;
    }
  }
}
