// The sortable list. Only the rows in sight exist, so its length costs nothing.
"use strict";

const LIST_COLUMNS = "p_metal_poor phot_g_mean_mag feh c_fe teff logg distance snr".split(" ");
const SHORT_HEADINGS = {
  name: { label: "Star", unit: "name or Gaia id" },
  p_metal_poor: { label: "P", unit: "poor" },
  distance: { label: "Dist.", unit: "pc" },
  snr: { label: "S/N", unit: "best" },
};
const USUAL_SORT = "-p_metal_poor";
const ROW_PX = matchMedia("(pointer: coarse)").matches ? 36 : 24;
const SPARE_ROWS = 8;

/** Every star, by a column or by "name"; after a "-", descending. Ties go by [Fe/H]. */
function sortedBy(sort) {
  const [name, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  if (name === "name") {
    const { compare } = new Intl.Collator("en", { numeric: true });
    const names = Array.from(EVERY_STAR, shortNameOf);
    return EVERY_STAR.slice().sort((a, b) => sign * compare(names[a], names[b]));
  }
  const lastIfUnknown = (value) => (Number.isNaN(value) ? Number.MAX_VALUE : value);
  // An upper limit does not show that a star is among the highest.
  const isLimit = sign < 0 ? STARS[`${name}_is_limit`] : null;
  const keyAt = (value, star) => lastIfUnknown(isLimit?.[star] ? NaN : sign * value);
  const keys = Float64Array.from(STARS[name]).map(keyAt);
  const ties = Float64Array.from(STARS.feh).map(lastIfUnknown);
  return EVERY_STAR.slice().sort((a, b) => keys[a] - keys[b] || ties[a] - ties[b]);
}

class StarList {
  #box = byId("list");
  #table = this.#box.querySelector("table");
  #headings = new Map();
  #scene = { shown: [], marks: new Set(), star: null };

  /** Calls `to.choose(star)`, `mark(star)` and `sort(name)`. */
  constructor(to) {
    this.to = to;
    for (const name of ["name", ...LIST_COLUMNS]) this.#headings.set(name, this.#heading(name));
    this.#table.tHead.append(make("tr", {}, make("th", {}, "Mark"), ...this.#headings.values()));
    this.#box.onscroll = () => this.#draw();
    new ResizeObserver(() => this.#draw()).observe(this.#box);
  }

  /** Show what it is sorted by, which is the usual if `sort` names no column. Returns that. */
  markSort(sort) {
    if (!this.#headings.has(sort.replace(/^-/, ""))) sort = USUAL_SORT;
    for (const [name, heading] of this.#headings) {
      heading.ariaSort = { [name]: "ascending", [`-${name}`]: "descending" }[sort] ?? null;
    }
    return sort;
  }

  /** Any of the stars `shown`, in order, the `marks` and the chosen `star`. */
  show(changes) {
    Object.assign(this.#scene, changes);
    this.#draw();
  }

  /** Scroll no further than it takes to see a star, or to the top if it is not listed. */
  reveal(star) {
    const top = Math.max(0, this.#scene.shown.indexOf(star)) * ROW_PX;
    const room = this.#box.clientHeight - this.#table.tHead.offsetHeight - ROW_PX;
    this.#box.scrollTop = Math.min(top, Math.max(this.#box.scrollTop, top - room));
    this.#draw();
  }

  #draw() {
    const { shown } = this.#scene;
    const count = Math.ceil(this.#box.clientHeight / ROW_PX) + 2 * SPARE_ROWS;
    const above = Math.floor(this.#box.scrollTop / ROW_PX) - SPARE_ROWS;
    const first = Math.max(0, Math.min(above, shown.length - count));
    const rows = Array.from(shown.slice(first, first + count), (star) => this.#row(star));
    const gap = (length) => make("tr", { style: `height: ${length * ROW_PX}px`, ariaHidden: true });
    const below = shown.length - first - rows.length;
    this.#table.tBodies[0].replaceChildren(gap(first), ...rows, gap(below));
  }

  #heading(name) {
    const { label, unit } = SHORT_HEADINGS[name] ?? QUANTITIES[name];
    const title = `Sort by ${name in QUANTITIES ? titleOf(name) : name}`;
    const onclick = () => this.to.sort(name);
    return make("th", {}, make("button", { title, onclick }, label, make("small", {}, unit)));
  }

  #row(star) {
    const mark = make("input", { type: "checkbox", checked: this.#scene.marks.has(star) });
    mark.ariaLabel = `Mark ${nameOf(star)}`;
    const values = valuesOf(star);
    const cells = [mark, shortNameOf(star), ...LIST_COLUMNS.map((name) => valueText(values, name))];
    const onclick = (event) => (event.target === mark ? this.to.mark(star) : this.to.choose(star));
    const row = make("tr", { onclick, title: nameOf(star), style: `height: ${ROW_PX}px` });
    row.ariaSelected = star === this.#scene.star;
    row.append(...cells.map((cell) => make("td", {}, cell)));
    return row;
  }
}
