// The chosen star's values, visits and follow-up, as elements.
"use strict";

const ORIGINS = { rv: "low resolution", uves: "high resolution" };

function cardOf(star, values) {
  return [
    make("p", {}, ...verdictOf(star, values)),
    ...flagsIn(values.flags).map(({ name, meaning }) =>
      make("p", { className: "problem" }, `${name}: ${meaning}.`),
    ),
    make("div", { className: "values" }, spectroscopyOf(values), gaiaOf(star, values)),
  ];
}

function recordOf({ visits, labels, abundances }) {
  const [low, high] = [0, 1].map((isHigh) => visits.filter((visit) => visit.is_high === isHigh));
  return [
    ...titled("Low-resolution visits, each as measured", visitTable(low)),
    ...titled("Follow-up at high resolution", visitTable(high) ?? "None yet."),
    ...high.map((visit) => abundancesOf(visit, abundances)),
    ...titled("Other surveys", labelTable(labels)),
  ];
}

function verdictOf(star, values) {
  const verdict =
    ["Not a candidate.", "Metal-poor candidate."][values.is_candidate] ?? "Not classified.";
  const remarks = [
    values.flags === 0 && "No flags.",
    values.is_followed_up && "Followed up.",
    values.rv_variable && "Its velocity varies.",
    !IDS[star] && "It has no Gaia source, so these are the values of its best spectrum.",
    IDS[star] &&
      Number.isNaN(values.pmra) &&
      "It has no proper motion, so it keeps Gaia's position and epoch.",
    Number.isFinite(values.neighbour_feh) && `Nearest labelled star: ${neighbourText(values)}.`,
  ];
  return [make("strong", {}, verdict), ...remarks.filter(Boolean).map((remark) => ` ${remark}`)];
}

function neighbourText({ neighbour, neighbour_feh }) {
  const name = Number.isNaN(neighbour) ? "one that is not on this page" : shortNameOf(neighbour);
  return `${name}, with [Fe/H] ${valueText({ feh: neighbour_feh }, "feh")} dex`;
}

function spectroscopyOf(values) {
  const origin = ORIGINS[values.parameter_origin];
  const fitted = entriesOf(values, [
    "p_metal_poor",
    "feh",
    "c_fe",
    "alpha_fe",
    "teff",
    "logg",
    "rv",
  ]);
  const orbit = entriesOf(values, ["distance", "a_g", "l_z", "energy", "eccentricity", "z_max"]);
  return make(
    "div",
    {},
    ...titled(origin ? `Parameters, from ${origin}` : "Parameters", definitions(fitted)),
    ...titled("Distance and orbit", definitions(orbit)),
  );
}

function gaiaOf(star, values) {
  const names = ["phot_g_mean_mag", "bp_rp", "ra", "dec", "parallax", "pmra", "pmdec", "ruwe"];
  const entries = entriesOf(values, names);
  if (!IDS[star])
    return make("div", {}, ...titled("Position, from its file", definitions(entries)));
  const title = `Gaia ${INDEX.gaiaRelease}, at epoch ${values.ref_epoch.toFixed(1)}`;
  return make("div", {}, ...titled(title, definitions([["Source id", IDS[star]], ...entries])));
}

/** A label and a text for each of these values that is known. */
function entriesOf(values, names) {
  const known = names.filter((name) => Number.isFinite(values[name]));
  return known.map((name) => [
    QUANTITIES[name].label,
    `${measured(values, name)} ${QUANTITIES[name].unit}`,
  ]);
}

function definitions(entries) {
  const items = entries.flatMap(([term, text]) => [make("dt", {}, term), make("dd", {}, text)]);
  return entries.length ? make("dl", {}, ...items) : "Unknown.";
}

const titled = (title, body) => (body ? [make("h3", {}, title), body] : []);

/** `cells` has, for each heading, a function from a row to its text. Empty columns are left out. */
function tableOf(rows, cells) {
  if (!rows.length) return null;
  const columns = Object.entries(cells).filter(([, cell]) =>
    rows.some((row) => cell(row) !== UNKNOWN),
  );
  const heading = make("tr", {}, ...columns.map(([title]) => make("th", {}, title)));
  const lineOf = (row) => make("tr", {}, ...columns.map(([, cell]) => make("td", {}, cell(row))));
  return make("div", { className: "scrolls" }, make("table", {}, heading, ...rows.map(lineOf)));
}

const columnsFor = (names) =>
  Object.fromEntries(names.map((name) => [titleOf(name), (row) => measured(row, name)]));

function usesOf({ in_rv, in_parameters }) {
  const uses = [in_rv && "velocity", in_parameters && "parameters"].filter(Boolean);
  return uses.join(", ") || UNKNOWN;
}

function flagsOf({ flags }) {
  const names = flagsIn(flags).map(({ name }) => name);
  return Number.isNaN(flags) ? "no fit" : names.join(", ") || "none";
}

function visitTable(visits) {
  return tableOf(visits, {
    "Date (UTC)": (visit) => dateOf(visit.mjd),
    ...columnsFor(["snr", "rv", "feh", "teff", "logg", "p_metal_poor"]),
    Flags: flagsOf,
    "Counts towards": usesOf,
    Class: (visit) => visit.spectral_class || UNKNOWN,
    Instrument: (visit) => visit.instrument,
    Spectrum: (visit) => visit.name,
  });
}

function labelTable(labels) {
  return tableOf(labels, {
    Survey: (label) => label.survey,
    ...columnsFor(["rv", "feh", "teff", "logg"]),
  });
}

function abundancesOf(visit, abundances) {
  const own = abundances.filter((row) => row.spectrum_id === visit.spectrum_id && row.flags === 0);
  const text = (row) =>
    `[${row.element}/Fe] ${measured({ ...row, x_fe_is_limit: row.is_limit }, "x_fe")}`;
  const listed = own.map((row) => text(row).replaceAll(" ", "\u00a0")).join(", ");
  return own.length
    ? make("p", { className: "caption" }, `Abundances in ${visit.name} (dex): ${listed}`)
    : "";
}
