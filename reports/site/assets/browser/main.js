// The browser itself. A control changes the address, and what is shown follows from that.
"use strict";

class Browser {
  address = new Address();
  marks = new Marks();
  filters = new Filters(this.marks);
  map = new StarMap({
    choose: (star) => this.choose(star),
    select: (region) => this.#select(region),
    move: (view) => this.address.set({ view }),
  });
  list = new StarList({
    choose: (star) => this.choose(star),
    mark: (star) => this.#mark(star),
    sort: (name) => this.#sortBy(this.sort === name ? `-${name}` : name),
  });
  spectrum = new SpectrumPanel({ move: (band) => this.address.set({ band }) });
  chosen = new ChosenStar(this.spectrum);
  sort = USUAL_SORT;
  /** Every star, and those that pass the filters, in the order of the list. */
  sorted = EVERY_STAR;
  shown = EVERY_STAR;
  star = null;
  #passes = () => true;

  constructor() {
    this.#listenToFilters();
    this.#listenToStars();
    this.#listenToTargets();
    byId("filter-box").open = matchMedia("(min-width: 901px)").matches;
    // A browser refills forms in its own way after Back, so `pageshow` sets them right again.
    for (const type of ["pageshow", "hashchange"]) addEventListener(type, () => this.#restore());
    addEventListener("storage", () => {
      this.marks.read();
      this.#showMarks();
    });
  }

  choose(star) {
    this.star = star;
    this.address.set({ star: keyOf(star) });
    this.#showStar();
  }

  #restore() {
    const { address } = this;
    address.read();
    this.marks.read();
    this.filters.fill((id) => address.get(id));
    for (const menu of [byId("plane"), byId("colour")]) {
      menu.value = address.get(menu.id);
      menu.selectedIndex = Math.max(menu.selectedIndex, 0);
    }
    byId("epoch").value = address.get("epoch") || thisYear();
    this.map.look(address.numbers("view"));
    this.spectrum.look(address.numbers("band"));
    this.star = address.get("star") ? starWithKey(address.get("star")) : null;
    byId("found").value =
      address.get("star") && this.star === null ? "The address's star is not here" : "";
    this.#sortBy(address.get("sort"));
    this.#showStar();
    this.#showMarks();
  }

  #listenToFilters() {
    byId("filters").oninput = () => {
      this.address.set(this.filters.values);
      this.#filter();
    };
    byId("clear-region").onclick = () => this.#select(null);
    byId("clear-filters").onclick = () => {
      this.filters.fill(() => "");
      this.address.set(this.filters.values);
      this.#select(null);
    };
    byId("plane").onchange = () => {
      this.address.set({ plane: byId("plane").value, view: null });
      this.map.look(null);
    };
    byId("colour").onchange = () => {
      this.address.set({ colour: byId("colour").value });
      this.map.plot.redraw();
    };
  }

  #listenToStars() {
    const mark = () => this.star !== null && this.#mark(this.star);
    byId("previous").onclick = () => this.#step(-1);
    byId("next").onclick = () => this.#step(1);
    byId("mark").onclick = mark;
    listenForKeys({ step: (direction) => this.#step(direction), mark });
    listenForSearches((star) => this.choose(star));
  }

  #listenToTargets() {
    const save = (stars) => saveTargets(stars, byId("epoch").valueAsNumber);
    byId("download").onclick = () => save(this.shown);
    byId("download-marked").onclick = () =>
      save(this.sorted.filter((star) => this.marks.has(star)));
    byId("clear-marks").onclick = () => {
      if (confirm(`Unmark ${counted(this.marks.size, "star")}?`)) this.marks.clear();
      this.#showMarks();
    };
    byId("epoch").oninput = () => {
      this.address.set({ epoch: byId("epoch").value });
      this.#showButtons();
    };
  }

  #sortBy(sort) {
    this.sort = this.list.markSort(sort);
    this.address.set({ sort: this.sort === USUAL_SORT ? "" : this.sort });
    this.sorted = sortedBy(this.sort);
    this.#filter();
  }

  #select(region) {
    this.address.set({ "region-of": region?.plane, region: region?.corners.flat() });
    this.#filter();
  }

  #filter() {
    const region = Region.from(this.address.get("region-of"), this.address.numbers("region"));
    const tests = [...this.filters.tests(), ...(region ? [(star) => region.holds(star)] : [])];
    this.#passes = (star) => tests.every((test) => test(star));
    this.shown = this.sorted.filter(this.#passes);
    byId("count").value =
      `${this.shown.length.toLocaleString("en")} of ${counted(EVERY_STAR.length, "star")}`;
    byId("filters-in-use").textContent = tests.length ? `(${tests.length} in use)` : "";
    byId("clear-region").hidden = !region;
    this.map.show({ shown: this.shown, region });
    this.list.show({ shown: this.shown });
    this.list.reveal(this.star);
    this.#showButtons();
  }

  #mark(star) {
    this.marks.toggle(star);
    this.#showMarks();
  }

  /** To the next listed star in that direction, even from one that is not listed. */
  #step(direction) {
    let place = this.sorted.indexOf(this.star) + direction;
    while (place in this.sorted && !this.#passes(this.sorted[place])) place += direction;
    if (place in this.sorted) this.choose(this.sorted[place]);
  }

  #showMarks() {
    if (byId("marked").checked) this.#filter();
    for (const view of [this.map, this.list]) view.show({ marks: this.marks });
    this.#showButtons();
  }

  #showStar() {
    for (const view of [this.map, this.list]) view.show({ star: this.star });
    this.list.reveal(this.star);
    this.chosen.show(this.star);
    this.#showButtons();
  }

  #showButtons() {
    const { star, marks } = this;
    const title =
      star === null
        ? "No star chosen"
        : nameOf(star) + (this.#passes(star) ? "" : " (filtered out)");
    byId("star-name").textContent = title;
    byId("mark").textContent = marks.has(star) ? "Marked" : "Mark";
    Object.assign(byId("mark"), { disabled: star === null, ariaPressed: marks.has(star) });
    offerTargets(this.shown.length, marks.size);
  }
}

const browser = new Browser();
