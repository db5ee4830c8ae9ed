// The candidate browser. ABOUT and STARS come from stars.js, which has an array for each column.
"use strict";

const element = (id) => document.getElementById(id);
const COLOUR_RANGES = { p_metal_poor: [0, 1], feh: [-2.5, 0.5], teff: [4000, 7000], logg: [1, 5], snr: [0, 60] };
// Some releases of Plotly offer to upload the data, unless told not to.
const CONFIG = { responsive: true, scrollZoom: true, displaylogo: false, showSendToCloud: false };
const spectrumFiles = new Map();
let shown = [];
let selected = null;

function filtered() {
  const [brightest, faintest, probability] = ["brightest", "faintest", "probability"].map(
    (id) => element(id).valueAsNumber,
  );
  const anyMagnitude = Number.isNaN(brightest) && Number.isNaN(faintest);
  return [...STARS.x.keys()].filter((i) => {
    const g = STARS.phot_g_mean_mag[i];
    const inRange = anyMagnitude || (g !== null && !(g < brightest) && !(g > faintest));
    return inRange && !(STARS.p_metal_poor[i] < probability);
  });
}

function ring() {
  if (selected === null) return [];
  const place = { xanchor: STARS.x[selected], yanchor: STARS.y[selected], xsizemode: "pixel", ysizemode: "pixel" };
  return [{ type: "circle", x0: -8, x1: 8, y0: -8, y1: 8, line: { color: "#c8402f", width: 2 }, ...place }];
}

function drawMap() {
  shown = filtered();
  const column = (name) => Float32Array.from(shown, (i) => STARS[name][i] ?? NaN);
  const colour = element("colour").value;
  const [cmin, cmax] = COLOUR_RANGES[colour];
  const size = Math.max(3, Math.min(9, 300 / Math.sqrt(STARS.x.length)));
  const marker = { color: column(colour), colorscale: "Viridis", cmin, cmax, size, colorbar: { thickness: 12 } };
  const axis = { showticklabels: false, showgrid: false, zeroline: false };
  element("count").textContent = `${shown.length} of ${STARS.x.length} spectra`;
  return Plotly.react(
    "map",
    [{ type: "scattergl", mode: "markers", x: column("x"), y: column("y"), marker, hoverinfo: "none" }],
    { dragmode: "pan", uirevision: 1, shapes: ring(), xaxis: axis, yaxis: { ...axis }, margin: { l: 0, r: 0, t: 30, b: 0 } },
    CONFIG,
  );
}

// Each file of spectra calls this when it has loaded.
function receiveSpectra(number, packed) {
  spectrumFiles.get(number).resolve(atob(packed));
}

async function spectrumOf(i) {
  const number = Math.floor(i / ABOUT.perFile);
  if (!spectrumFiles.has(number)) {
    const file = {};
    file.bytes = new Promise((resolve) => (file.resolve = resolve));
    spectrumFiles.set(number, file);
    document.body.append(Object.assign(document.createElement("script"), { src: `browser-data/spectra-${number}.js` }));
  }
  const bytes = await spectrumFiles.get(number).bytes;
  const row = (kind) =>
    ABOUT.wavelength.map((_, pixel) => {
      const level = bytes.charCodeAt((2 * (i % ABOUT.perFile) + kind) * ABOUT.wavelength.length + pixel);
      return level === 255 ? null : level / ABOUT.levelsPerUnit;
    });
  return { data: row(0), model: row(1) };
}

function describe(i) {
  const value = (name) => STARS[name][i] ?? "unknown";
  const flags = Object.keys(ABOUT.flags).filter((name) => STARS.flags[i] & ABOUT.flags[name]);
  const neighbour = STARS.neighbour[i];
  const limit = STARS.feh_is_limit[i] ? "< " : "";
  return [
    `${STARS.name[i]}: P(metal-poor) ${value("p_metal_poor")}, G ${value("phot_g_mean_mag")}, S/N ${value("snr")}`,
    `Teff ${value("teff")} K, log g ${value("logg")}, [Fe/H] ${limit}${value("feh")}, velocity ${value("rv")} km/s. ` +
      `Flags: ${flags.join(", ") || "none"}`,
    neighbour < 0 ? "No labelled neighbour." : `Nearest labelled: ${STARS.name[neighbour]}, [Fe/H] ${value("neighbour_feh")}`,
  ].join("\n");
}

async function select(i) {
  selected = i;
  const [own, other] = await Promise.all([spectrumOf(i), STARS.neighbour[i] < 0 ? null : spectrumOf(STARS.neighbour[i])]);
  if (selected !== i) return;
  const line = (name, y, color) => ({ name, x: ABOUT.wavelength, y, mode: "lines", line: { color, width: 1 } });
  const traces = [line("spectrum", own.data, "#1c2330"), line("model", own.model, "#c8402f")];
  if (other) traces.push(line("labelled neighbour − 1", other.data.map((v) => (v === null ? v : v - 1)), "#1f5fa8"));
  const layout = {
    xaxis: { title: { text: "Rest wavelength (Å)" } },
    yaxis: { title: { text: "Normalised flux" }, zeroline: false },
    legend: { orientation: "h", y: 1.08 },
    margin: { l: 55, r: 10, t: 10, b: 45 },
  };
  await Plotly.react("spectrum", traces, layout, CONFIG);
  element("details").textContent = describe(i);
  Plotly.relayout("map", { shapes: ring() });
}

// On the sphere, so that RA = 0 and the poles are no special case.
function positionAt(i, epoch) {
  if (STARS.pmra[i] === null || STARS.ra[i] === null) return [STARS.ra[i], STARS.dec[i]];
  const radian = Math.PI / 180;
  const [ra, dec] = [STARS.ra[i] * radian, STARS.dec[i] * radian];
  const [east, north] = [STARS.pmra[i], STARS.pmdec[i]].map((pm) => (pm * (epoch - STARS.ref_epoch[i]) * radian) / 3.6e6);
  const inPlane = Math.cos(dec) - north * Math.sin(dec);
  const z = Math.sin(dec) + north * Math.cos(dec);
  const moved = [((ra + Math.atan2(east, inPlane)) / radian + 360) % 360, Math.atan2(z, Math.hypot(east, inPlane)) / radian];
  return moved.map((angle) => Number(angle.toFixed(8)));
}

// Text that a spreadsheet would run as a formula gets a leading quote.
function quoted(text) {
  return `"${text.replace(/^[=@+\-\t\r]/, "'$&").replaceAll('"', '""')}"`;
}

// One row for each star, from its best spectrum among those shown.
function targetList(epoch) {
  const best = new Map();
  for (const i of shown) {
    const star = STARS.source_id[i] ?? (STARS.ra[i] === null ? i : `${STARS.ra[i].toFixed(4)} ${STARS.dec[i].toFixed(4)}`);
    if (!best.has(star) || STARS.snr[i] > STARS.snr[best.get(star)]) best.set(star, i);
  }
  const columns = ["pmra", "pmdec", "phot_g_mean_mag", "p_metal_poor", "teff", "logg", "feh", "rv", "flags", "feh_is_limit"];
  const rows = [...best.values()]
    .sort((a, b) => STARS.p_metal_poor[b] - STARS.p_metal_poor[a])
    .map((i) => {
      const positionEpoch = STARS.pmra[i] === null ? STARS.ref_epoch[i] : epoch;
      return [STARS.source_id[i], quoted(STARS.name[i]), ...positionAt(i, epoch), positionEpoch, ...columns.map((c) => STARS[c][i])];
    });
  return [["source_id", "name", "ra", "dec", "epoch", ...columns], ...rows].map((row) => row.join(",") + "\n").join("");
}

element("epoch").value = new Date().getFullYear();
element("filters").addEventListener("change", drawMap);
element("filters").addEventListener("submit", (event) => {
  event.preventDefault();
  shown = filtered();
  const href = URL.createObjectURL(new Blob([targetList(element("epoch").valueAsNumber)], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "targets.csv" }).click();
});
// Enter in a filter applies it, and does not download.
element("filters").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.tagName === "INPUT") {
    event.preventDefault();
    drawMap();
  }
});
drawMap().then((map) => map.on("plotly_click", (event) => select(shown[event.points[0].pointIndex])));
