// Colouring stars by a column, and the bar that explains it. The palette is the report's.
"use strict";

const COLOUR_RANGES = {
  p_metal_poor: [0, 1],
  feh: [-2.5, 0.5],
  measured_c_fe: [-0.5, 1.5],
  teff: [4000, 7000],
  logg: [1, 5],
  phot_g_mean_mag: [14, 21],
  distance: [0, 10000],
  snr: [0, 60],
};
const NO_VALUE_COLOUR = "#8b93a1";
const FILTERED_OUT_COLOUR = "#e3e6eb";

/** The stars that get each colour, with the largest group first so that it hides no rare one. */
function groupsByColour(stars, name) {
  const [[least, most], column, { palette }] = [COLOUR_RANGES[name], STARS[name], INDEX];
  const groups = [...palette, NO_VALUE_COLOUR].map((colour) => ({ colour, stars: [] }));
  for (const star of stars) {
    const level = Math.floor(((column[star] - least) / (most - least)) * palette.length);
    groups.at(Number.isNaN(level) ? -1 : clamped(level, 0, palette.length - 1)).stars.push(star);
  }
  return [groups.pop(), ...groups.sort((a, b) => b.stars.length - a.stars.length)];
}

function drawColourBar(plot, name) {
  const [[least, most], { right, bottom, top }] = [COLOUR_RANGES[name], plot.frame];
  const step = (bottom - top) / INDEX.palette.length;
  for (const [level, colour] of INDEX.palette.entries()) {
    plot.context.fillStyle = colour;
    plot.context.fillRect(right + 6, bottom - (level + 1) * step, 9, step + 0.5);
  }
  for (const { value, text } of ticksBetween(least, most, 4)) {
    plot.text(text, right + 18, bottom - ((value - least) / (most - least)) * (bottom - top), {
      align: "left",
    });
  }
  plot.text(titleOf(name), plot.canvas.clientWidth - 7, (top + bottom) / 2, {
    colour: INK.black,
    isUpright: true,
  });
}
