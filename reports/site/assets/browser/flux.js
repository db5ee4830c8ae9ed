// Normalising spectra, and combining a star's visits.
"use strict";

const SMOOTHING_PIXELS = 75;
const BRIGHTEST_LEVEL = 3; // times the smooth curve; a cosmic ray counts for no more in it

/** A mean over a triangular window, which skips NaN. */
function smoothed(flux) {
  return flux.map((_, centre) => {
    let [sum, total] = [0, 0];
    for (let offset = 1 - SMOOTHING_PIXELS; offset < SMOOTHING_PIXELS; offset++) {
      if (!Number.isFinite(flux[centre + offset])) continue;
      sum += (SMOOTHING_PIXELS - Math.abs(offset)) * flux[centre + offset];
      total += SMOOTHING_PIXELS - Math.abs(offset);
    }
    return sum / total;
  });
}

function normalised(flux) {
  const rough = smoothed(flux.map(Math.abs));
  const level = smoothed(
    flux.map((value, pixel) => Math.min(value, BRIGHTEST_LEVEL * rough[pixel])),
  );
  return flux.map((value, pixel) => (level[pixel] > 0 ? value / level[pixel] : NaN));
}

/** Of normalised visits, each weighted by the square of its S/N. */
function meanOf(visits) {
  const [sum, total] = [new Float32Array(PIXELS), new Float32Array(PIXELS)];
  for (const visit of visits) {
    const weight = Math.max(visit.snr, 0.1) ** 2;
    normalised(fluxOf(visit)).forEach((value, pixel) => {
      if (Number.isNaN(value)) return;
      sum[pixel] += weight * value;
      total[pixel] += weight;
    });
  }
  return sum.map((value, pixel) => value / total[pixel]);
}

/** What can be drawn: the mean of the visits, without flagged ones if there are others, and each. */
function choicesAmong(visits) {
  const low = visits.filter((visit) => !visit.is_high);
  const unflagged = low.filter((visit) => visit.flags === 0);
  const added = unflagged.length ? unflagged : low;
  const label = (visit) =>
    `${visit.instrument}, ${dateOf(visit.mjd)}, S/N ${valueText(visit, "snr")}`;
  const singles = low.map((visit) => ({ label: label(visit), visits: [visit] }));
  if (added.length < 2)
    return singles.sort((a, b) => added.includes(b.visits[0]) - added.includes(a.visits[0]));
  const kind = added.length < low.length ? "unflagged visit" : "visit";
  return [{ label: `Mean of ${counted(added.length, kind)}`, visits: added }, ...singles];
}
