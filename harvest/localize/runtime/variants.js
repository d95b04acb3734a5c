// Scripts add parameters only to get past caches, and never the same ones twice.

import { withoutQuery } from "./urls.js";

const CACHE_BUSTER = /^(_|_?(rsc|cb|rand|random|nocache|cachebust(er)?))=|(^|=)(\d{10}|\d{13}|0\.\d{8,})$/i;
const STATIC_FILE = /\.(html?|[cm]?js|css|wasm|png|jpe?g|gif|webp|avif|svg|ico|woff2?)$/i;
const VERSION = /^(v|ver|version|t|ts|hash)=/i;

/** The parts of a query that may choose what the server sends. @param {string} url */
function parameters(url) {
  const all = new URL(url).search.slice(1).split("&");
  return all.filter((parameter) => parameter && !CACHE_BUSTER.test(parameter)).sort();
}

/**
 * Of saved URLs that differ only in their queries, the one that can answer for `url`.
 * @template {{url: string}} T
 * @param {T[]} variants
 * @param {string} url
 */
export function closest(variants, url) {
  const wanted = parameters(url);
  const anyQuery =
    STATIC_FILE.test(withoutQuery(url)) || wanted.every((parameter) => VERSION.test(parameter));
  return (
    variants.find((variant) => variant.url === url) ??
    variants.find((variant) => parameters(variant.url).join() === wanted.join()) ??
    variants.find((variant) => anyQuery && !variant.url.includes("?"))
  );
}
