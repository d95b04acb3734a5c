// Where this page is: on disk, and as its scripts believe. Only the browser sees file paths.

import { fragment, parse, queryAndFragment, webAddress, withoutFragment, withoutQuery } from "./urls.js";

export const bootTag = /** @type {HTMLScriptElement} */ (document.currentScript);
export const root = new URL("..", bootTag.src).href;
export const savedUrl = new URL(bootTag.dataset.url ?? "");

// A page on disk may change its query but not its path, so the query carries the route.
const ROUTE = "?harvest-route=";

/** The references that were changed in this page, and what each was before. @type {Map<string, string>} */
const relinked = new Map(Object.entries(JSON.parse(bootTag.dataset.links ?? "{}")));

/** The online address of each file that the runtime has named. @type {Map<string, string>} */
const named = new Map([[withoutQuery(location.href), withoutQuery(savedUrl.href)]]);

export const isRouted = () => location.search.startsWith(ROUTE);

/** The address that the page would have online. */
export function currentUrl() {
  const target = isRouted()
    ? decodeURIComponent(location.search.slice(ROUTE.length))
    : savedUrl.pathname + (location.search || savedUrl.search);
  return savedUrl.origin + target.replace(/^\/?/, "/") + fragment(location.href);
}

export const baseUrl = () => bootTag.dataset.base ?? currentUrl();

/** The address to show in the address bar while the page believes that it is at `url`. @param {URL} url */
export function addressFor(url) {
  const plain = url.pathname === savedUrl.pathname && (url.search || !savedUrl.search);
  const query = plain ? url.search : ROUTE + encodeURIComponent(url.pathname + url.search);
  return withoutQuery(location.href) + query + fragment(url.href);
}

/** Whether a reference in the markup already names its file. @param {string} reference */
export const isRelinked = (reference) => relinked.has(withoutFragment(reference));

/** A reference as the site wrote it. @param {string} reference */
export function asWritten(reference) {
  const written = relinked.get(withoutFragment(reference));
  return written === undefined ? reference : written + fragment(reference);
}

/** @param {string} reference */
export const isInCopy = (reference) => reference.startsWith(root);

/** The online address that a reference stands for; null for data:, blob: and the like. @param {string | URL} given */
export function original(given) {
  const reference = String(given);
  if (isInCopy(reference)) {
    const url = named.get(withoutQuery(reference));
    return url ? withoutQuery(url) + queryAndFragment(reference) : originalOfFile(reference);
  }
  // The browser itself took "/a" to mean the root of the disk.
  return webAddress(asWritten(reference).replace(/^file:\/\/(\/[a-z]:)?(?=\/)/i, ""), baseUrl());
}

/** @param {string} file */
function originalOfFile(file) {
  for (const [local, written] of relinked) {
    if (parse(local, location.href)?.href === withoutFragment(file)) return webAddress(written, baseUrl());
  }
  return webAddress(file.slice(root.length).replace(/^[^/]*/, ""), savedUrl.href);
}

/** The address of a saved file, with the query and fragment of the URL asked for. @param {Saved} saved @param {string} url */
export function fileAddress(saved, url) {
  named.set(root + saved.file, saved.url);
  return root + saved.file + (saved.final ? fragment(url) : queryAndFragment(url));
}
