// Which file holds which URL. A large site's table comes in pieces, each loaded when first needed.

import { crc32 } from "./crc32.js";
import { loadAll, settled } from "./loader.js";
import { withoutFragment } from "./urls.js";
import { closest, family } from "./variants.js";

/** By family. @type {Map<string, Saved[]>} */
const rows = new Map();
let pieces = 0;

/** @param {Table} table */
export function openTable(table) {
  pieces = table.pieces;
  addRows(table.rows);
}

/** @param {Saved[]} more */
export function addRows(more) {
  for (const row of more) {
    const key = family(row.url);
    const variants = rows.get(key);
    if (variants) variants.push(row);
    else rows.set(key, [row]);
  }
}

/** The piece to load before `lookUp` can answer, if any. @param {string} url */
export function lackingPieces(url) {
  if (!pieces || lookUp(url)?.url === withoutFragment(url)) return [];
  const piece = `_harvest/urls/${crc32(family(url)) % pieces}.js`;
  return settled.has(piece) ? [] : [piece];
}

/** @param {string} url */
export function lookUp(url) {
  const variants = rows.get(family(url));
  return variants && closest(variants, withoutFragment(url));
}

/** @param {string} url */
export async function find(url) {
  await loadAll(() => lackingPieces(url));
  return lookUp(url);
}

/** Like `find`, but answers at once where it can. @param {string} url @param {(saved?: Saved) => void} then */
export function withSaved(url, then) {
  if (lackingPieces(url).length) find(url).then(then);
  else then(lookUp(url));
}
