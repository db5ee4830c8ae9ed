// Loading the chosen star into the spectrum's panel and the card.
"use strict";

class ChosenStar {
  #request = 0;

  constructor(spectrum) {
    this.spectrum = spectrum;
  }

  /** The last star goes at once, so that nothing of it can be taken for this one's. */
  async show(star) {
    const request = ++this.#request;
    const isCurrent = () => request === this.#request;
    this.#clear(star === null ? "Choose a star on the map or in the list." : "Loading…");
    if (star === null) return;
    try {
      const details = await detailsOf(star);
      if (!isCurrent()) return;
      this.spectrum.show(details);
      byId("details").replaceChildren(...cardOf(star, details.values));
      byId("record").replaceChildren(...recordOf(details));
      const neighbour = await neighbourOf(details.values);
      if (isCurrent()) this.spectrum.showNeighbour(neighbour);
    } catch (error) {
      if (!isCurrent()) return;
      this.#clear("The spectrum could not be loaded.");
      const message = `Cannot show this star: ${error.message}.`;
      byId("details").append(make("p", { className: "problem", role: "alert" }, message));
    }
  }

  #clear(message) {
    this.spectrum.show(null, message);
    for (const id of ["details", "record"]) byId(id).replaceChildren();
  }
}

/** The nearest spectrum on the map of a star that another survey has measured, if there is one. */
async function neighbourOf({ neighbour, neighbour_spectrum_id }) {
  if (Number.isNaN(neighbour)) return null;
  const label = "Nearest labelled star, less 1";
  try {
    const { visits } = await detailsOf(neighbour);
    return { label, visit: visits.find((visit) => visit.spectrum_id === neighbour_spectrum_id) };
  } catch (error) {
    return { label: `${label} (not drawn: ${error.message})` };
  }
}
