// The browser itself. A control changes the address, and what is shown follows from that.
"use strict";

const STEP_KEYS = { ArrowDown: 1, ArrowRight: 1, j: 1, ArrowUp: -1, ArrowLeft: -1, k: -1 };
const IS_NARROW = matchMedia("(max-width: 900px)").matches;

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
  sort = USUAL_SORT;
  /** Every star, and those that pass the filters, in the order of the list. */
  sorted = EVERY_STAR;
  shown = EVERY_STAR;
  star = null;

  constructor() {
    this.#listenToFilters();
    this.#listenToStars();
    this.#listenToTargets();
    byId("filter-box").open = !IS_NARROW;
    // A browser refills forms in its own way after Back, so `pageshow` sets them right again.
    for (const type of ["pageshow", "hashchange"]) addEventListener(type, () => this.#restore());
    addEventListener("storage", () => {
      this.marks.read();
      this.#showMarks();
    });
  }

  #restore() {
    const { address } = this;
    const choose = (id) => (byId(id).selectedIndex = Math.max(0, [...byId(id)].findIndex((o) => o.value === address.get(id))));
    address.read();
    this.marks.read();
    this.filters.fill((id) => address.get(id));
    ["plane", "colour"].forEach(choose);
    byId("epoch").value = address.get("epoch") || thisYear();
    this.map.look(address.numbers("view"));
    this.spectrum.look(address.numbers("band"));
    this.star = starWithKey(address.get("star"));
    byId("found").value = address.get("star") && this.star === null ? "The address's star is not here" : "";
    this.#sortBy(address.get("sort"));
    this.#showStar();
    this.#showMarks();
  }

  #listenToFilters() {
    const apply = () => {
      this.address.set(this.filters.values);
      this.#filter();
    };
    byId("filters").oninput = apply;
    byId("clear-region").onclick = () => this.#select(null);
    byId("clear-filters").onclick = () => {
      this.filters.fill(() => "");
      this.#select(null);
      apply();
    };
    byId("plane").onchange = () => {
      this.address.set({ plane: byId("plane").value, view: null });
      this.map.look(null);
    };
    byId("colour").onchange = () => {
      this.address.set({ colour: byId("colour").value });
      this.map.show({});
    };
  }

  #listenToStars() {
    byId("previous").onclick = () => this.#step(-1);
    byId("next").onclick = () => this.#step(1);
    byId("mark").onclick = () => this.#mark(this.star);
    byId("search").oninput = () => this.#search(false);
    byId("search").onkeydown = (event) => event.key === "Enter" && this.#search(true);
    addEventListener("keydown", (event) => {
      const isTyping = event.target.matches("input:not([type=checkbox]), select");
      if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
      if (key in STEP_KEYS) this.#step(STEP_KEYS[key]);
      else if (key === "m" && this.star !== null) this.#mark(this.star);
      else if (key === "/") byId("search").select();
      else return;
      event.preventDefault();
    });
    // A menu that kept the focus would take the arrow keys for itself.
    addEventListener("change", (event) => event.target.matches("select:not(:focus-visible)") && event.target.blur());
  }

  #listenToTargets() {
    const save = (stars) => saveTargets(stars, byId("epoch").valueAsNumber);
    byId("download").onclick = () => save(this.shown);
    byId("download-marked").onclick = () => save(this.sorted.filter((star) => this.marks.has(star)));
    byId("clear-marks").onclick = () => {
      if (!confirm(`Unmark ${counted(this.marks.size, "star")}?`)) return;
      this.marks.clear();
      this.#showMarks();
    };
    byId("epoch").oninput = () => {
      this.address.set({ epoch: byId("epoch").value });
      this.#offerDownloads();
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
    const shown = (this.shown = this.sorted.filter((star) => tests.every((test) => test(star))));
    byId("count").value = `${shown.length.toLocaleString("en")} of ${counted(EVERY_STAR.length, "star")}`;
    byId("filter-box").firstElementChild.textContent = `Filters${tests.length ? ` (${tests.length} in use)` : ""}`;
    byId("clear-region").hidden = !region;
    this.map.show({ shown, region });
    this.list.show({ shown });
    this.list.reveal(this.star);
    this.#offerDownloads();
    this.#showHeading();
  }

  #offerDownloads() {
    const fault = faultOfEpoch(byId("epoch").valueAsNumber);
    tell("epoch-problem", fault);
    byId("epoch").ariaInvalid = Boolean(fault);
    byId("download").disabled = Boolean(fault) || !this.shown.length;
    byId("download-marked").disabled = Boolean(fault) || !this.marks.size;
    byId("download-marked").textContent = `Download ${this.marks.size} marked`;
    byId("clear-marks").disabled = !this.marks.size;
  }

  #mark(star) {
    this.marks.toggle(star);
    this.#showMarks();
  }

  #showMarks() {
    if (byId("marked").checked) this.#filter();
    this.map.show({ marks: this.marks });
    this.list.show({ marks: this.marks });
    this.#offerDownloads();
    this.#showHeading();
  }

  /** To the next listed star in that direction, even from one that is not listed. */
  #step(direction) {
    const isShown = new Set(this.shown);
    const place = this.sorted.indexOf(this.star);
    const ahead = direction > 0 ? this.sorted.slice(place + 1) : this.sorted.slice(0, Math.max(place, 0)).reverse();
    const next = ahead.find((star) => isShown.has(star));
    if (next !== undefined) this.choose(next);
  }

  /** Typing finds a single match by itself. Enter steps through several. */
  #search(isEntered) {
    const [text, found] = [byId("search").value.trim(), starsCalled(byId("search").value)];
    const place = isEntered ? (found.indexOf(this.star) + 1) % found.length : 0;
    const summary = isEntered ? `Match ${place + 1} of ${found.length}` : `${found.length} match: press Enter`;
    byId("found").value = found.length > 1 ? summary : text && !found.length ? "No such star" : "";
    if (found.length === 1 || (found.length && isEntered)) this.choose(found[place]);
    if (found.length === 1 && isEntered) byId("search").blur();
  }

  choose(star) {
    this.star = star;
    this.address.set({ star: keyOf(star) });
    this.#showStar();
  }

  #showHeading() {
    const { star } = this;
    const aside = star === null || this.shown.includes(star) ? "" : " (filtered out)";
    const isMarked = this.marks.has(star);
    byId("star-name").textContent = star === null ? "No star chosen" : nameOf(star) + aside;
    Object.assign(byId("mark"), { disabled: star === null, ariaPressed: isMarked });
    byId("mark").textContent = isMarked ? "Marked" : "Mark";
  }

  /** The last star goes at once, so that nothing of it can be taken for this one's. */
  async #showStar() {
    const { star, spectrum } = this;
    this.map.show({ star });
    this.list.show({ star });
    this.list.reveal(star);
    this.#showHeading();
    spectrum.clear(star === null ? "Choose a star on the map or in the list." : "Loading…");
    for (const id of ["details", "record"]) byId(id).replaceChildren();
    if (star === null) return;
    try {
      const details = await detailsOf(star);
      if (this.star !== star) return;
      spectrum.show(details);
      byId("details").replaceChildren(...cardOf(star, details.values));
      byId("record").replaceChildren(...recordOf(details));
      const neighbour = await neighbourOf(details.values);
      if (this.star === star) spectrum.showNeighbour(neighbour);
    } catch (error) {
      if (this.star !== star) return;
      const message = `Cannot show this star: ${error.message}.`;
      spectrum.clear("No spectrum.");
      byId("details").replaceChildren(make("p", { className: "problem", role: "alert" }, message));
    }
  }
}

/** The nearest spectrum on the map of a star that another survey has measured, if there is one. */
async function neighbourOf({ neighbour, neighbour_spectrum_id }) {
  if (Number.isNaN(neighbour)) return null;
  const label = "Nearest labelled star, less 1";
  try {
    const { visits } = await detailsOf(neighbour);
    return { label, visit: visits.find((visit) => visit.spectrum_id === neighbour_spectrum_id) };
  } catch (error) {
    return { label: `${label} (not drawn: ${error.message})` };
  }
}

const browser = new Browser();
