// Finding a star by Gaia id or name, whatever the filters.
"use strict";

/** The star with this whole Gaia id or name, or else those whose names contain the text. */
function starsCalled(text) {
  const simple = (name) => name.toLowerCase().replace(/[\s_]+/g, "");
  const wanted = simple(text).replace(`gaia${INDEX.gaiaRelease.toLowerCase()}`, "");
  if (!wanted) return [];
  const names = NAMES.map(simple);
  const exact = EVERY_STAR.filter((star) => IDS[star] === wanted || names[star] === wanted);
  return exact.length ? exact : EVERY_STAR.filter((star) => names[star].includes(wanted));
}

/** Typing finds a single match by itself, and Enter steps through several. */
function listenForSearches(choose) {
  const [box, answer] = [byId("search"), byId("found")];
  let [found, place] = [[], -1];
  box.oninput = () => {
    [found, place] = [starsCalled(box.value), -1];
    answer.value = found.length > 1 ? `${found.length} match: press Enter` : "";
    if (!found.length && box.value.trim()) answer.value = "No such star";
    if (found.length === 1) choose(found[0]);
  };
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || !found.length) return;
    place = (place + 1) % found.length;
    choose(found[place]);
    if (found.length > 1) answer.value = `Match ${place + 1} of ${found.length}`;
    else box.blur();
  };
}
