// Which saved URL can answer for one that was not saved as it stands.

import { withoutQuery } from "./urls.js";

// Scripts add these only to get past caches, and never the same ones twice.
const CACHE_BUSTER = /^(_|_?(rsc|cb|rand|random|nocache|cachebust(er)?))=|(^|=)(\d{10}|\d{13}|0\.\d{8,})=?$/i;
// Only scripts read these.
const FOR_SCRIPTS =
  /^([\w-]*highlight(\[\]|%5B%5D)?|hilite|h|mark|utm_\w+|fbclid|gclid|v|ver|version|t|ts|hash)=/i;
const STATIC_FILE = /\.(html?|[cm]?js|css|wasm|png|jpe?g|gif|webp|avif|svg|ico|woff2?)$/i;
const PICTURE = /\.(png|jpe?g|gif|webp|avif)$/i;
// A measure in a picture's address. `_SIZE` in scripts/shared.py is the same.
const SIZE =
  /(?<=[/,_?&=-](?:[whq][_=-]?|s(?=\d{3})|(?:width|height|quality|size)[_=/-]))[1-9]\d+|\d{2,}(?:x\d{2,}|x(?=[._@])|(?=px-|w[./]))/g;

/** What all URLs that might answer for each other have in common. @param {string} url */
export const family = (url) => withoutQuery(url).replace(SIZE, "");

/** The parts of a query that may choose what the server sends. @param {string} url */
export function parameters(url) {
  const all = [...new URL(url).searchParams].map((pair) => `${new URLSearchParams([pair])}`);
  return all.filter((parameter) => !CACHE_BUSTER.test(parameter)).sort();
}

/** @param {string} parameter */
const nameOf = (parameter) => parameter.split("=", 1)[0];

/**
 * @template {{url: string, file?: string}} T
 * @param {T[]} variants the saved URLs of one family
 * @param {string} url
 */
export function closest(variants, url) {
  const exact = variants.find((variant) => variant.url === url);
  if (exact) return exact;
  const siblings = variants.filter((variant) => withoutQuery(variant.url) === withoutQuery(url));
  const queries = siblings.map((sibling) => parameters(sibling.url));
  /** @param {string[]} query */
  const having = (query) => siblings[queries.findIndex((other) => other.join() === query.join())];
  // Where the site itself has used a parameter, its server may well read it.
  const known = new Set(queries.flat().map(nameOf));
  const isPage = /\.html?$/i.test(withoutQuery(url));
  /** @param {string} parameter */
  const counts = (parameter) =>
    (isPage && known.has(nameOf(parameter))) ||
    !(STATIC_FILE.test(withoutQuery(url)) || FOR_SCRIPTS.test(parameter));
  const wanted = parameters(url);
  return having(wanted) ?? nearestSize(variants, url) ?? having(wanted.filter(counts));
}

/** @template {{url: string, file?: string}} T @param {T[]} variants @param {string} url */
function nearestSize(variants, url) {
  /** @param {string} address */
  const size = (address) => Math.max(0, ...(address.match(SIZE) ?? []).map(parseFloat));
  const bare = url.replace(SIZE, "");
  /** @param {T} variant */
  const distance = (variant) => Math.abs(size(variant.url) - size(url));
  return variants
    .filter((variant) => PICTURE.test(variant.file ?? "") && variant.url.replace(SIZE, "") === bare)
    .sort((a, b) => distance(a) - distance(b))[0];
}
