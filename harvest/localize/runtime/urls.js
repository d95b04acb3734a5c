export const URL_PARTS = /** @type {const} */ ([
  "href",
  "origin",
  "protocol",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
]);

/** @param {string | URL} reference @param {string} base */
export function parse(reference, base) {
  try {
    return new URL(reference, base);
  } catch {
    return null;
  }
}

/** @param {string | URL} reference @param {string} base */
export function webAddress(reference, base) {
  const url = parse(reference, base);
  return url && /^https?:$/.test(url.protocol) ? url.href : null;
}

/** @param {string} url */
export const withoutFragment = (url) => url.split("#", 1)[0];

/** @param {string} url */
export const withoutQuery = (url) => url.split(/[?#]/, 1)[0];

/** @param {string} url */
export const fragment = (url) => url.slice(withoutFragment(url).length);

/** @param {string} url */
export const queryAndFragment = (url) => url.slice(withoutQuery(url).length);
