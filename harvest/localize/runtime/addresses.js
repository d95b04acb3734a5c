// Turns the value that a script gives an element into one that works from disk.

import { isAd, NOTHING } from "./ads.js";
import { toBlob, warnMissing } from "./content.js";
import { moduleAddress } from "./modules.js";
import { destination, reportMissing } from "./navigation.js";
import { fileAddress, isInCopy, isRelinked, original } from "./place.js";
import { read, readNow } from "./sidecars.js";
import { find, lackingPieces, lookUp } from "./table.js";
import { fragment, withoutFragment } from "./urls.js";

const { createObjectURL } = URL;
const CSS_URL = /(url\(\s*["']?)([^"'()\s\\]+)(?=["']?\s*\))/gi;
const SRCSET_URL = /(^\s*|,\s*)([^\s,](?:\S*[^\s,])?)(?=[\s,]|$)/g;
const HINT = /\b(prefetch|preload|modulepreload)\b/i;

/** @typedef {string | Promise<string>} Soon A value at once where possible, since order may matter. */

/** The online address of a reference that does not name its file yet. @param {string} reference */
export function unplaced(reference) {
  const placed =
    !reference.trim() || reference.startsWith("#") || isInCopy(reference) || isRelinked(reference);
  return placed ? null : original(reference);
}

/** @param {string} url @param {(saved?: Saved) => Soon} choose @returns {Soon} */
const once = (url, choose) => (lackingPieces(url).length ? find(url).then(choose) : choose(lookUp(url)));

/** @param {string} url @param {Saved} [saved] @param {boolean} [vital] a route cannot do without it */
function assetAddress(url, saved, vital) {
  if (saved ? saved.acts : isAd(url)) return NOTHING;
  if (!saved) (vital ? reportMissing : warnMissing)("asset", url);
  return saved?.file ? fileAddress(saved, url) : url;
}

/** @type {Map<string, Promise<string>>} */
const blobs = new Map();
const pictures = new WeakMap();

/** `<use>` and `<track>` accept a blob, but no file. @param {string} url */
async function blobAddress(url) {
  const file = withoutFragment(url);
  const blob =
    blobs.get(file) ?? read(file).then((content) => (content ? createObjectURL(toBlob(content)) : file));
  blobs.set(file, blob);
  return (await blob) + fragment(url);
}

/** @param {string} text @param {RegExp} pattern captures what comes before a reference, then the reference @returns {Soon} */
function localList(text, pattern) {
  const urls = [...text.matchAll(pattern)].flatMap((found) => unplaced(found[2]) ?? []);
  const replace = () =>
    text.replace(pattern, (whole, before, reference) => {
      const url = unplaced(reference);
      return url ? before + assetAddress(url, lookUp(url)) : whole;
    });
  return urls.some((url) => lackingPieces(url).length)
    ? Promise.all(urls.map(find)).then(replace)
    : replace();
}

/** @param {string} css */
export const localCss = (css) => localList(css, CSS_URL);

/** A picture from a file taints a canvas, and one from a blob does not. @param {string} url @returns {Soon} */
function readableAddress(url) {
  const content = readNow(url);
  if (!content) return blobAddress(url);
  if (!pictures.has(content)) pictures.set(content, createObjectURL(toBlob(content)));
  return pictures.get(content);
}

/** For a reference that names its file already. @param {Element} element @param {string} value @returns {Soon} */
function inPlaceOfFile(element, value) {
  const url = ["script", "img"].includes(element.localName) && original(value);
  const saved = url ? lookUp(url) : undefined;
  if (!url || !saved?.sidecar) return value;
  if (element.localName === "img") return readableAddress(url);
  return saved.module && element.getAttribute("type") === "module" ? moduleAddress(url) : value;
}

/** @param {Element} element @param {string} name @param {string} value @returns {Soon} */
export function localValue(element, name, value) {
  if (name.endsWith("srcset")) return localList(value, SRCSET_URL);
  const url = unplaced(value);
  if (!url) return value.trim() && !value.startsWith("#") ? inPlaceOfFile(element, value) : value;
  switch (element.localName) {
    case "a":
    case "area":
      return once(url, (saved) => destination(url, saved));
    case "use":
    case "track":
      return blobAddress(url);
    case "img":
      return once(url, (saved) => (saved?.sidecar ? readableAddress(url) : assetAddress(url, saved)));
    case "script":
      return once(url, (saved) => (saved?.module ? moduleAddress(url) : assetAddress(url, saved, true)));
    case "link": {
      const { rel, as } = /** @type {HTMLLinkElement} */ (element);
      // A hint gains nothing on disk, but its load event may be awaited.
      if (HINT.test(rel) && as !== "style") return "data:text/javascript,";
      return once(url, (saved) => (saved || /stylesheet/i.test(rel) ? assetAddress(url, saved, true) : url));
    }
    default:
      return once(url, (saved) => assetAddress(url, saved));
  }
}
