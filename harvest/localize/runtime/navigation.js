// Leaving the page, and pretending to.

import { warnMissing } from "./content.js";
import { patchMethod } from "./patch.js";
import {
  addressFor,
  baseUrl,
  currentUrl,
  fileAddress,
  isInCopy,
  isRouted,
  original,
  root,
  savedUrl,
} from "./place.js";
import { find, lackingPieces, lookUp, withSaved } from "./table.js";
import { fragment, parse, withoutFragment, withoutQuery } from "./urls.js";

// How long after a click a missing file is taken to belong to the route that was clicked.
const ROUTING_MS = 5000;

const { pushState } = History.prototype;

/** @type {{url: string, since: number} | null} */
let heading = null;

/** Where a link to `url` leads: its file, or else the web. @param {string} url @param {Saved} [saved] */
export function destination(url, saved) {
  if (withoutFragment(url) === withoutFragment(currentUrl()))
    return withoutFragment(location.href) + fragment(url);
  return saved?.file ? fileAddress(saved, url) : url;
}

/** @param {string | URL} reference @param {"assign" | "replace"} how */
export function go(reference, how = "assign") {
  const url = original(reference);
  if (url) withSaved(url, (saved) => saved?.acts || location[how](destination(url, saved)));
  else location[how](reference);
}

/** Note that the page's own router may be about to show `url`. @param {string} url */
export function headFor(url) {
  if (withoutQuery(url) !== withoutQuery(currentUrl())) heading = { url, since: performance.now() };
}

/**
 * A router that lacks a file would show its error page. Loading the route afresh does better,
 * and then the promise never settles.
 * @param {Use} use
 * @param {string} url
 */
export async function reportMissing(use, url) {
  warnMissing(use, url);
  if (!heading || performance.now() - heading.since > ROUTING_MS) return;
  if (new URL(url).origin !== savedUrl.origin) return;
  const route = heading.url;
  heading = null;
  const saved = await find(route);
  if (saved?.acts) return;
  location[route === currentUrl() ? "replace" : "assign"](saved?.file ? fileAddress(saved, route) : route);
  await new Promise(() => {});
}

/** @param {Function} native @param {History} self @param {any[]} args */
function changeState(native, self, [state, title, reference]) {
  const url = reference == null ? null : parse(original(reference) ?? reference, baseUrl());
  if (url?.origin !== savedUrl.origin) return native.call(self, state, title, reference);
  if (navigator.userActivation?.isActive && native === pushState) headFor(url.href);
  return native.call(self, state, title, addressFor(url));
}

/** After a reload, the markup must be that of the route and not of the page where the visit began. */
function returnToRoute() {
  const url = currentUrl();
  withSaved(url, (saved) => {
    if (!saved?.file || root + saved.file === withoutQuery(location.href)) return;
    location.replace(fileAddress(saved, url));
  });
}

/** A script is sending the reader to a full address. @param {any} event */
function keepFromLeaving(event) {
  const { url } = event.destination;
  const saved =
    event.userInitiated || event.sourceElement instanceof HTMLFormElement ? undefined : lookUp(url);
  if (!saved?.file && !saved?.acts) return;
  event.preventDefault();
  setTimeout(go, 0, url, event.navigationType === "push" ? "assign" : "replace");
}

/** Catches what no rewriting reached, such as `eval("location = '/a'")`. @param {any} event */
function keepInsideCopy(event) {
  const { url, sameDocument } = event.destination;
  const leaves = !sameDocument && event.cancelable && ["push", "replace"].includes(event.navigationType);
  if (!leaves || event.formData) return;
  if (!url.startsWith("file:")) return keepFromLeaving(event);
  const online = original(url) ?? url;
  const how = event.navigationType === "push" ? "assign" : "replace";
  /** @param {Saved} [saved] */
  const isAstray = (saved) => !isInCopy(url) || (saved?.file && root + saved.file !== withoutQuery(url));
  if (isInCopy(url) && event.sourceElement) return;
  if (!lackingPieces(online).length && !isAstray(lookUp(online))) return;
  event.preventDefault();
  find(online).then((saved) =>
    setTimeout(() => saved?.acts || location[how](isAstray(saved) ? destination(online, saved) : url)),
  );
}

export function installNavigation() {
  patchMethod(History.prototype, "pushState", changeState);
  patchMethod(History.prototype, "replaceState", changeState);
  patchMethod(window, "open", (native, _, [reference, ...rest]) => {
    const url = reference ? original(reference) : null;
    if (url && lookUp(url)?.acts) return null;
    return native.call(window, url ? destination(url, lookUp(url)) : reference, ...rest);
  });
  const forget = () => {
    heading = null;
  };
  for (const type of ["popstate", "pointerdown", "keydown"]) addEventListener(type, forget, true);
  /** @type {any} */ (window).navigation?.addEventListener("navigate", keepInsideCopy);
  if (isRouted()) returnToRoute();
}
