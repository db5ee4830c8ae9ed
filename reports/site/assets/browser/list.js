// The sortable list. Only the rows in sight exist, so its length costs nothing.
"use strict";

const LIST_COLUMNS = ["p_metal_poor", "phot_g_mean_mag", "feh", "c_fe", "teff", "logg", "distance", "snr"];
const SHORT_HEADINGS = { p_metal_poor: ["P", "poor"], distance: ["Dist.", "pc"], snr: ["S/N", "best"] };
const USUAL_SORT = "-p_metal_poor";
const ROW_PX = matchMedia("(pointer: coarse)").matches ? 36 : 24;
const SPARE_ROWS = 8;

/** Every star, by a column or by "name"; after a "-", descending. Stars without a value come last. */
function sortedBy(sort) {
  const [name, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  if (name === "name") {
    const [{ compare }, names] = [new Intl.Collator("en", { numeric: true }), Array.from(EVERY_STAR, shortNameOf)];
    return EVERY_STAR.slice().sort((a, b) => sign * compare(names[a], names[b]));
  }
  const lastIfUnknown = (value) => (Number.isNaN(value) ? Number.MAX_VALUE : value);
  const keys = Float64Array.from(STARS[name], (value) => lastIfUnknown(sign * value));
  const ties = STARS.feh.map((feh) => (Number.isNaN(feh) ? 99 : feh));
  return EVERY_STAR.slice().sort((a, b) => keys[a] - keys[b] || ties[a] - ties[b]);
}

class StarList {
  #box = byId("list");
  #headings = new Map();
  #scene = { shown: [], marks: new Set(), star: null };

  /** Calls `to.choose(star)`, `mark(star)` and `sort(name)`. */
  constructor(to) {
    this.to = to;
    const heading = (name, [label, unit], title) => {
      const button = make("button", { title, onclick: () => to.sort(name) }, label, make("small", {}, unit));
      return this.#headings.set(name, make("th", {}, button)).get(name);
    };
    const quantity = (name) => {
      const { label, unit } = QUANTITIES[name];
      return heading(name, SHORT_HEADINGS[name] ?? [label, unit], `Sort by ${titleOf(name)}`);
    };
    const first = [make("th", {}, "Mark"), heading("name", ["Star", "name or Gaia id"], "Sort by name")];
    this.#box.querySelector("thead").append(make("tr", {}, ...first, ...LIST_COLUMNS.map(quantity)));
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
    const room = this.#box.clientHeight - this.#box.querySelector("thead").offsetHeight - ROW_PX;
    this.#box.scrollTop = Math.min(top, Math.max(this.#box.scrollTop, top - room));
    this.#draw();
  }

  #draw() {
    const { shown } = this.#scene;
    const count = Math.ceil(this.#box.clientHeight / ROW_PX) + 2 * SPARE_ROWS;
    const first = Math.max(0, Math.min(Math.floor(this.#box.scrollTop / ROW_PX) - SPARE_ROWS, shown.length - count));
    const rows = Array.from(shown.slice(first, first + count), (star) => this.#row(star));
    const gap = (length) => make("tr", { style: `height: ${length * ROW_PX}px`, ariaHidden: true });
    this.#box.querySelector("tbody").replaceChildren(gap(first), ...rows, gap(shown.length - first - rows.length));
  }

  #row(star) {
    const mark = make("input", { type: "checkbox", checked: this.#scene.marks.has(star) });
    mark.ariaLabel = `Mark ${nameOf(star)}`;
    const values = valuesOf(star);
    const cells = [mark, shortNameOf(star), ...LIST_COLUMNS.map((name) => valueOf(values, name))];
    const onclick = (event) => (event.target === mark ? this.to.mark(star) : this.to.choose(star));
    const about = { onclick, title: nameOf(star), ariaSelected: star === this.#scene.star };
    return make("tr", { ...about, style: `height: ${ROW_PX}px` }, ...cells.map((cell) => make("td", {}, cell)));
  }
}
