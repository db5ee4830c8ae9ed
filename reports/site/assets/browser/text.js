// Elements, and numbers as text. Names come from users' files, so nothing here is parsed as HTML.
"use strict";

const byId = (id) => document.getElementById(id);

/** A new element. Children that are strings become text. */
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Show a message in the element with this id, or hide that if there is none. */
function tell(id, message) {
  Object.assign(byId(id), { textContent: message, hidden: !message });
}

/** Each column's label, unit and decimals. */
const QUANTITIES = Object.fromEntries(
  Object.entries({
    x: ["t-SNE x", "no unit", 1],
    y: ["t-SNE y", "no unit", 1],
    ra: ["RA", "deg", 6],
    dec: ["Dec", "deg", 6],
    pmra: ["μα cos δ", "mas/yr", 2],
    pmdec: ["μδ", "mas/yr", 2],
    parallax: ["Parallax", "mas", 3],
    ruwe: ["RUWE", "", 2],
    phot_g_mean_mag: ["G", "mag", 2],
    bp_rp: ["BP − RP", "mag", 2],
    p_metal_poor: ["P([Fe/H] < −1)", "", 3],
    snr: ["S/N", "", 1],
    rv: ["Velocity", "km/s", 1],
    teff: ["Teff", "K", 0],
    logg: ["log g", "dex", 2],
    feh: ["[Fe/H]", "dex", 2],
    alpha_fe: ["[α/Fe]", "dex", 2],
    c_fe: ["[C/Fe]", "dex", 2],
    measured_c_fe: ["Measured [C/Fe]", "dex", 2],
    x_fe: ["[X/Fe]", "dex", 2],
    distance: ["Distance", "pc", 0],
    a_g: ["Extinction in G", "mag", 2],
    l_z: ["Lz", "kpc km/s", 0],
    energy: ["Energy", "km²/s²", 0],
    eccentricity: ["Eccentricity", "", 2],
    z_max: ["Greatest height", "kpc", 2],
  }).map(([name, [label, unit, decimals]]) => [name, { label, unit, decimals }]),
);

const clamped = (value, least, most) => Math.min(Math.max(value, least), most);

const UNKNOWN = "–";
const withMinus = (text) => text.replace(/^-(?=.*[1-9])/, "−").replace(/^-/, "");
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function titleOf(name) {
  const { label, unit } = QUANTITIES[name];
  return unit ? `${label} (${unit})` : label;
}

/** A row's value, with "<" before an upper limit. */
function valueText(row, name) {
  if (!Number.isFinite(row[name])) return UNKNOWN;
  return (
    (row[`${name}_is_limit`] ? "< " : "") + withMinus(row[name].toFixed(QUANTITIES[name].decimals))
  );
}

/** The same with its error. Both are rounded to two figures of that at most, and one at least. */
function measured(row, name) {
  const error = row[`${name}_err`];
  if (!Number.isFinite(row[name]) || !(error > 0)) return valueText(row, name);
  const ofFirstFigure = -Math.floor(Math.log10(error));
  const decimals = clamped(QUANTITIES[name].decimals, ofFirstFigure, ofFirstFigure + 1);
  const rounded = (value) =>
    (Math.round(value * 10 ** decimals) / 10 ** decimals).toFixed(Math.max(decimals, 0));
  return `${withMinus(rounded(row[name]))} ± ${rounded(error)}`;
}

function dateOf(mjd) {
  const MJD_OF_1970 = 40587;
  const date = new Date((mjd - MJD_OF_1970) * 86400e3);
  return Number.isNaN(mjd) ? "undated" : (date.toJSON()?.slice(0, 10) ?? `MJD ${mjd}`);
}
