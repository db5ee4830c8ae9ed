// Positions, in degrees. They are treated on the sphere, so RA = 0 and the poles are no special case.
"use strict";

const RADIAN = Math.PI / 180;
const MAS_PER_DEGREE = 3.6e6;

/** By the haversine formula. */
function separation([ra, dec], [otherRa, otherDec]) {
  const haversine = (degrees) => Math.sin((degrees * RADIAN) / 2) ** 2;
  const alongRa = Math.cos(dec * RADIAN) * Math.cos(otherDec * RADIAN) * haversine(ra - otherRa);
  return (2 * Math.asin(Math.sqrt(Math.min(1, haversine(dec - otherDec) + alongRa)))) / RADIAN;
}

/** Where a star is at `epoch`. One without a proper motion keeps its position and its own epoch. */
function positionAt(star, epoch) {
  if (Number.isNaN(star.pmra + star.pmdec))
    return { ra: star.ra, dec: star.dec, epoch: star.ref_epoch };
  const radiansOf = (masPerYear) =>
    (masPerYear * (epoch - star.ref_epoch) * RADIAN) / MAS_PER_DEGREE;
  const [east, north, dec] = [radiansOf(star.pmra), radiansOf(star.pmdec), star.dec * RADIAN];
  const inPlane = Math.cos(dec) - north * Math.sin(dec);
  const z = Math.sin(dec) + north * Math.cos(dec);
  const rounded = (degrees) => Number(degrees.toFixed(9));
  return {
    ra: rounded((star.ra + Math.atan2(east, inPlane) / RADIAN + 360) % 360) % 360,
    dec: rounded(Math.atan2(z, Math.hypot(east, inPlane)) / RADIAN),
    epoch,
  };
}

/** [RA, Dec] from "210.1 -5.2" or "14:00:24 -05:12:00". Null if the text is neither. */
function parsePosition(text) {
  const words = text
    .replaceAll("−", "-")
    .split(/[\s,:hdms°′″'"]+/)
    .filter(Boolean);
  const sexagesimal = (parts) => {
    const [whole, minutes, seconds] = parts.map(Number);
    if (!(minutes >= 0 && minutes < 60 && seconds >= 0 && seconds < 60)) return NaN;
    return (parts[0].startsWith("-") ? -1 : 1) * (Math.abs(whole) + minutes / 60 + seconds / 3600);
  };
  let position = [NaN, NaN];
  if (words.length === 2 && !text.includes(":")) position = words.map(Number);
  if (words.length === 6)
    position = [15 * sexagesimal(words.slice(0, 3)), sexagesimal(words.slice(3))];
  return position[0] >= 0 && position[0] <= 360 && Math.abs(position[1]) <= 90 ? position : null;
}
