// A star's spectra, visits and other details, which are loaded a file at a time, on demand.
"use strict";

const PIXELS = INDEX.wavelength.length;
const FILES_KEPT = 40;
const files = new Map();

/** Each spectra-N.js calls this. */
function receiveFile(contents) {
  document.currentScript.contents = contents;
}

function loadFile(number) {
  const src = `browser-data/spectra-${number}.js`;
  return new Promise((resolve, reject) => {
    const script = make("script", { src });
    // A file that was cut short loads without an error, but calls nothing.
    script.onload = script.onerror = () => {
      script.remove();
      if (script.contents) resolve(script.contents);
      else reject(new Error(`${src} is missing or damaged`));
    };
    document.head.append(script);
  });
}

/** A file that failed is tried again next time. */
function fileOf(star) {
  const number = Math.floor(star / INDEX.perFile);
  if (!files.has(number)) {
    if (files.size === FILES_KEPT) files.delete(files.keys().next().value);
    files.set(
      number,
      loadFile(number).then((contents) => decoded(number, contents)),
    );
    files.get(number).catch(() => files.delete(number));
  }
  return files.get(number);
}

function decoded(number, { tables, levels, weights }) {
  const { star, spectrum_id } = tables.stars;
  if (
    star[0] !== number * INDEX.perFile ||
    star.some((own, row) => STARS.spectrum_id[own] !== spectrum_id[row])
  ) {
    throw new Error("the report has been written again, so reload this page");
  }
  const file = { weights };
  for (const [name, columns] of Object.entries(tables)) {
    file[name] = Array.from(columns.star, (_, place) => rowOf(columns, place));
  }
  for (const [row, visit] of file.visits.filter((visit) => !visit.is_high).entries()) {
    visit.levels = levels.subarray(row * PIXELS, (row + 1) * PIXELS);
  }
  return file;
}

const fluxOf = (visit) =>
  Float32Array.from(visit.levels, (level) => (level === INDEX.badLevel ? NaN : level));

function modelOf(file, row) {
  const count = INDEX.basis.length / PIXELS;
  const weights = file.weights.subarray(row * count, (row + 1) * count);
  if (Number.isNaN(weights[0])) return null;
  return Float32Array.from(INDEX.wavelength, (_, pixel) =>
    weights.reduce((sum, weight, k) => sum + weight * INDEX.basis[k * PIXELS + pixel], 0),
  );
}

async function detailsOf(star) {
  const file = await fileOf(star);
  const row = star % INDEX.perFile;
  const own = (rows) => rows.filter((each) => each.star === star);
  return {
    values: { ...valuesOf(star), ...file.stars[row] },
    visits: own(file.visits),
    labels: own(file.labels),
    abundances: own(file.abundances),
    model: modelOf(file, row),
  };
}
