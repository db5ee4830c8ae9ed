// The pairs of columns that the map can show, and regions drawn on them.
"use strict";

const PLANES = {
  tsne: { label: "t-SNE map", x: "x", y: "y" },
  sky: { label: "Sky", x: "ra", y: "dec", hasLongTicks: true },
  kiel: { label: "Kiel diagram", x: "teff", y: "logg" },
  carbon: { label: "Carbon", x: "feh", y: "measured_c_fe" },
  orbits: { label: "Orbits", x: "l_z", y: "energy", hasLongTicks: true },
};
const REVERSED = ["ra", "teff", "logg"];
const SPARE_SHARE = 0.05;
// A wrong distance can give a star any orbit, so these are framed without their outermost stars.
const OUTLYING_SHARE = { l_z: 0.004, energy: 0.004 };

/** The values at the two ends of an axis that shows a column. */
function spanOf(name) {
  const values = STARS[name].filter(Number.isFinite).sort();
  const outlying = Math.floor(values.length * (OUTLYING_SHARE[name] ?? 0));
  const [least, most] = [values.at(outlying) ?? 0, values.at(-1 - outlying) ?? 0];
  const margin = Math.max(
    SPARE_SHARE * (most - least),
    10 ** -QUANTITIES[name].decimals,
    LEAST_SPAN,
  );
  const span = [least - margin, most + margin];
  return REVERSED.includes(name) ? span.reverse() : span;
}

/** A polygon on one plane. `corners` are [x, y] pairs. */
class Region {
  constructor(plane, corners) {
    Object.assign(this, { plane, corners });
  }

  /** From a plane's name and x, y, x, y…, or null if those are no region. */
  static from(plane, numbers) {
    if (!Object.hasOwn(PLANES, plane) || !(numbers?.length >= 6)) return null;
    return new Region(
      plane,
      Array.from({ length: numbers.length >> 1 }, (_, i) => numbers.slice(2 * i, 2 * i + 2)),
    );
  }

  /** A point is inside if a ray from it crosses the outline an odd number of times. */
  holds(star) {
    const [x, y] = [STARS[PLANES[this.plane].x][star], STARS[PLANES[this.plane].y][star]];
    let [isInside, a] = [false, this.corners.at(-1)];
    for (const b of this.corners) {
      if (a[1] > y !== b[1] > y && x < a[0] + ((y - a[1]) / (b[1] - a[1])) * (b[0] - a[0]))
        isInside = !isInside;
      a = b;
    }
    return isInside;
  }
}
