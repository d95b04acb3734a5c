// What scripts read is stored a second time, as a script that registers it: a side-car.

import { isAd } from "./ads.js";
import { notFound } from "./content.js";
import { loadAll, settled } from "./loader.js";
import { reportMissing } from "./navigation.js";
import { readPage } from "./pages.js";
import { original, savedUrl } from "./place.js";
import { lackingPieces, lookUp } from "./table.js";

/** @type {Map<string, Content>} */
const contents = new Map();

/** @param {Content} content */
export function addContent(content) {
  contents.set(content.url, content);
}

/** The files to load next before `readNow` can answer. @param {string} url */
export function lackingFiles(url) {
  const pieces = lackingPieces(url);
  if (pieces.length) return pieces;
  const sidecar = lookUp(url)?.sidecar;
  return sidecar && !settled.has(sidecar) ? [sidecar] : [];
}

/** @param {string} url */
export function readNow(url) {
  const saved = lookUp(url);
  return saved && contents.get(saved.final ?? saved.url);
}

/** @param {string} url @returns {Promise<Content | null>} */
export async function read(url) {
  await loadAll(() => lackingFiles(url));
  const saved = lookUp(url);
  const content = readNow(url);
  if (content) return content;
  if (saved ? !saved.file : isAd(url)) return notFound(url);
  const text = saved?.file.endsWith(".html") ? await readPage(saved.file) : null;
  if (text !== null) return { url: saved?.final ?? url, type: "text/html; charset=utf-8", text };
  if (!url.includes("harvest-post=")) await reportMissing("data", url);
  // A request to another host fails, as it would with the network off.
  return new URL(url).origin === savedUrl.origin ? notFound(url) : null;
}

/** @type {Source} */
export const pageSource = { original, read, readNow };
