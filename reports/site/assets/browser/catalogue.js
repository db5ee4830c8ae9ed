// Every star's values, from INDEX in stars.js. A star is known by its row, and NULL is NaN.
"use strict";

const { source_id: IDS, name: NAMES, ...STARS } = INDEX.stars;
// Drawn as it is, an upper limit would pass for a carbon-rich star.
STARS.measured_c_fe = STARS.c_fe.map((value, star) => (STARS.c_fe_is_limit[star] ? NaN : value));
const EVERY_STAR = Uint32Array.from(IDS.keys());

const hasValues = (name) => STARS[name].some(Number.isFinite);
const valuesOf = (star) => rowOf(STARS, star);

/** As SIMBAD knows it. Unlike the bare id, a spreadsheet does not round it. */
const designationOf = (star) => IDS[star] && `Gaia ${INDEX.gaiaRelease} ${IDS[star]}`;
const nameOf = (star) => NAMES[star] || designationOf(star);
const shortNameOf = (star) => NAMES[star] || IDS[star];

/** What addresses and marks call a star: its Gaia id, or else the id of its best spectrum. */
const keyOf = (star) => IDS[star] || `spectrum-${STARS.spectrum_id[star]}`;
const starWithKey = (key) => EVERY_STAR.find((star) => keyOf(star) === key) ?? null;

const flagsIn = (bits) => INDEX.flags.filter(({ bit }) => bits & bit);
