// The target list: a CSV row for each star, with its values in `stars` and its position at an epoch.
"use strict";

const EPOCHS = { first: 1900, last: 2200 };
const TARGET_COLUMNS =
  `pmra pmdec phot_g_mean_mag p_metal_poor teff logg feh rv flags feh_is_limit feh_err rv_err
  c_fe c_fe_is_limit distance bp_rp snr n_spectra is_candidate is_followed_up`.split(/\s+/);

const yearOfMjd = (mjd) => 2000 + (mjd - 51544.5) / 365.25;
const thisYear = () => (1970 + Date.now() / (365.25 * 86400e3)).toFixed(1);

/** Why a number cannot be an epoch, if it cannot. */
function faultOfEpoch(epoch) {
  const isYear = (year) => year >= EPOCHS.first && year <= EPOCHS.last;
  if (isYear(epoch)) return "";
  const advice = `The epoch is a year from ${EPOCHS.first} to ${EPOCHS.last}, such as ${thisYear()}.`;
  return isYear(yearOfMjd(epoch))
    ? `${advice} MJD ${epoch} is ${yearOfMjd(epoch).toFixed(2)}.`
    : advice;
}

/** Text that a spreadsheet would run as a formula gets a leading quote. */
const textCell = (text) =>
  text && `"${text.replace(/^\s*[=@+-]|^[\t\r]/, "'$&").replaceAll('"', '""')}"`;
const numberCell = (value) => (Number.isNaN(value) ? "" : value);

function storedCell(name, star) {
  const value = STARS[name][star];
  if (Number.isNaN(value)) return "";
  if (/(^|_)is_/.test(name)) return Boolean(value);
  if (STARS[name] instanceof Float64Array) return value;
  // The fewest digits that give the same single-precision number, as PostgreSQL prints it.
  for (let digits = 6; ; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
}

function targetList(stars, epoch) {
  const rows = Array.from(stars, (star) => {
    const position = positionAt(valuesOf(star), epoch);
    return [
      IDS[star],
      textCell(nameOf(star)),
      ...[position.ra, position.dec, position.epoch].map(numberCell),
      ...TARGET_COLUMNS.map((name) => storedCell(name, star)),
      designationOf(star),
    ];
  });
  const heading = ["source_id", "name", "ra", "dec", "epoch", ...TARGET_COLUMNS, "designation"];
  return [heading, ...rows].map((row) => `${row.join(",")}\n`).join("");
}

/** Enable the buttons that have stars to give, unless the epoch is faulty. */
function offerTargets(listed, marked) {
  const fault = faultOfEpoch(byId("epoch").valueAsNumber);
  tell("epoch-problem", fault);
  byId("epoch").ariaInvalid = Boolean(fault);
  byId("download").disabled = Boolean(fault) || !listed;
  byId("download-marked").disabled = Boolean(fault) || !marked;
  byId("download-marked").textContent = `Download ${marked} marked`;
  byId("clear-marks").disabled = !marked;
}

function saveTargets(stars, epoch) {
  const href = URL.createObjectURL(new Blob([targetList(stars, epoch)], { type: "text/csv" }));
  make("a", { href, download: "targets.csv" }).click();
}
