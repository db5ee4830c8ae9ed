// The form of filters, as a test of each star. A star without the value that is asked about fails.
"use strict";

/** The inputs that hold each column's limits. Those of RA may enclose 0°. */
const LIMITS = {
  p_metal_poor: ["probability"],
  phot_g_mean_mag: ["brightest", "faintest"],
  feh: ["feh-min", "feh-max"],
  c_fe: ["carbon-min", "carbon-max"],
  distance: ["distance-min", "distance-max"],
  ra: ["ra-min", "ra-max"],
  dec: ["dec-min", "dec-max"],
};
const USUAL_RADIUS_DEG = 1;

class Filters {
  #inputs = [...byId("filters").querySelectorAll("input")];
  #switches;

  constructor(marks) {
    this.#switches = {
      candidates: (star) => STARS.is_candidate[star] === 1,
      unflagged: (star) => STARS.flags[star] === 0,
      unfollowed: (star) => !STARS.is_followed_up[star],
      marked: (star) => marks.has(star),
    };
    for (const [name, ids] of Object.entries(LIMITS)) {
      if (hasValues(name)) continue;
      for (const id of ids) Object.assign(byId(id), { disabled: true, placeholder: "none" });
    }
  }

  /** Each input's text, by its id. */
  get values() {
    const text = (input) => (input.type !== "checkbox" ? input.value : input.checked ? "yes" : "");
    return Object.fromEntries(this.#inputs.map((input) => [input.id, text(input)]));
  }

  fill(textOf) {
    for (const input of this.#inputs) {
      if (input.type === "checkbox") input.checked = Boolean(textOf(input.id));
      else input.value = textOf(input.id);
    }
  }

  /** The tests that a star must pass. None passes a faulty filter, which is pointed out. */
  tests() {
    const faults = this.#inputs.map((input) => {
      const fault = Filters.#faultOf(input);
      input.ariaInvalid = Boolean(fault);
      return fault;
    });
    tell("filter-problem", faults.filter(Boolean).join(" "));
    if (faults.some(Boolean)) return [() => false];
    return [
      ...Object.entries(LIMITS).map(([name, ids]) => Filters.#between(name, ...ids)),
      ...Object.entries(this.#switches).map(([id, test]) => byId(id).checked && test),
      Filters.#inCone(),
    ].filter(Boolean);
  }

  static #faultOf(input) {
    if (input.id === "centre" && input.value.trim() && !parsePosition(input.value)) {
      return "Give the cone's centre in degrees, as 210.1 -5.2, or as 14:00:24 -05:12:00.";
    }
    return input.validity.valid ? "" : `${input.ariaLabel}: ${input.validationMessage}`;
  }

  static #between(name, fromId, toId) {
    const [column, isLimit] = [STARS[name], STARS[`${name}_is_limit`]];
    // In the column's own precision, or else a stored 0.9 would be under a typed 0.9.
    const [from, to] = column.constructor.from([fromId, toId], (id) => byId(id)?.valueAsNumber);
    if (Number.isNaN(from) && Number.isNaN(to)) return null;
    if (name === "ra" && from > to) return (star) => column[star] >= from || column[star] <= to;
    const [least, most] = from > to ? [to, from] : [from, to];
    // An upper limit does not show that a star is above anything.
    const isAbove = (star) => Number.isNaN(least) || (column[star] >= least && !isLimit?.[star]);
    return (star) => isAbove(star) && (Number.isNaN(most) || column[star] <= most);
  }

  static #inCone() {
    const centre = parsePosition(byId("centre").value);
    const radius = Number(byId("radius").value || USUAL_RADIUS_DEG);
    return centre && ((star) => separation(centre, [STARS.ra[star], STARS.dec[star]]) <= radius);
  }
}
