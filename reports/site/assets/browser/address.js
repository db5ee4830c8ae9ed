// The page's address, which holds all that it shows. So Back, a reload and a link give the same view.
"use strict";

class Address {
  // Safari refuses more than a hundred changes in ten seconds.
  static BURST = 30;
  static PAUSE_MS = 200;
  #values = new URLSearchParams();
  #recent = 0;
  #timer = null;

  read() {
    this.#values = new URLSearchParams(location.hash.slice(1));
  }

  get(name) {
    return this.#values.get(name) ?? "";
  }

  /** Null unless the value is a list of finite numbers. */
  numbers(name) {
    const numbers = this.get(name).split("_").map(parseFloat);
    return numbers.every(Number.isFinite) ? numbers : null;
  }

  /** An empty value is left out, and an array is of numbers. A long burst is written when it ends. */
  set(values) {
    for (const [name, value] of Object.entries(values)) {
      const text = Array.isArray(value)
        ? value.map((number) => +number.toPrecision(9)).join("_")
        : value;
      if (text) this.#values.set(name, text);
      else this.#values.delete(name);
    }
    const write = () => history.replaceState(null, "", `#${this.#values}`);
    if (this.#recent++ < Address.BURST) write();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      if (this.#recent > Address.BURST) write();
      this.#recent = 0;
    }, Address.PAUSE_MS);
  }
}
