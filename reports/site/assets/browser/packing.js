// How the data files give their tables: an array for each column (see packing.py).
"use strict";

/** A typed array from base64. */
function unpacked(Type, text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Type(bytes.buffer);
}

function rowOf(columns, place) {
  const row = {};
  for (const name in columns) row[name] = columns[name][place];
  return row;
}
