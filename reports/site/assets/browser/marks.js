// The stars that the observer has marked. This browser keeps them, apart for each report.
"use strict";

class Marks {
  #item = `fibrecat marks ${location.pathname} ${document.title}`;
  #stars = new Set();

  /** Another tab may have changed them. */
  read() {
    const stored = this.#stored((storage) => storage.getItem(this.#item) ?? "[]");
    if (stored === null) return;
    const keys = new Set(JSON.parse(stored));
    this.#stars = new Set(keys.size ? EVERY_STAR.filter((star) => keys.has(keyOf(star))) : []);
  }

  get size() {
    return this.#stars.size;
  }

  [Symbol.iterator]() {
    return this.#stars.values();
  }

  has(star) {
    return this.#stars.has(star);
  }

  toggle(star) {
    if (!this.#stars.delete(star)) this.#stars.add(star);
    this.#write();
  }

  clear() {
    this.#stars.clear();
    this.#write();
  }

  #write() {
    this.#stored((storage) => storage.setItem(this.#item, JSON.stringify([...this].map(keyOf))));
  }

  #stored(use) {
    try {
      return use(localStorage);
    } catch {
      if (this.size)
        tell("trouble", "This browser cannot store marks. Download them before you leave.");
      return null;
    }
  }
}
