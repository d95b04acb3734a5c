// A link that a script made is pointed at its file only when the reader is about to use it.

import { unplaced } from "./addresses.js";
import { getAttribute, memo, onlineUrl, place, setAttribute } from "./elements.js";
import { go, headFor } from "./navigation.js";
import { lackingPieces, lookUp } from "./table.js";

/** @param {Event} event */
const anchorOf = (event) =>
  /** @type {HTMLAnchorElement | undefined} */ (
    event.composedPath().find((node) => node instanceof Element && node.matches("a[href], area[href]"))
  );

/** @param {Element | undefined} element @param {string} name */
function prepare(element, name = "href") {
  const value = element && (getAttribute.call(element, memo(name)) ?? getAttribute.call(element, name));
  if (element && value) place(element, name, value, (local) => setAttribute.call(element, name, local));
}

/** @param {MouseEvent} event */
function beforeClick(event) {
  const anchor = anchorOf(event);
  const url = anchor && onlineUrl(anchor, "href");
  if (url && !event.isTrusted && lookUp(url.href)?.acts) event.preventDefault();
  prepare(anchor);
  if (url && !opensElsewhere(event, anchor)) headFor(url.href);
}

/** @param {MouseEvent} event @param {HTMLAnchorElement} anchor */
const opensElsewhere = (event, anchor) =>
  event.ctrlKey ||
  event.metaKey ||
  event.shiftKey ||
  anchor.hasAttribute("download") ||
  !["", "_self"].includes(anchor.target);

/** The page's handlers may have changed the link, or its piece of the table may be on its way. @param {MouseEvent} event */
function afterClick(event) {
  const anchor = anchorOf(event);
  if (!anchor || event.defaultPrevented) return;
  prepare(anchor);
  const url = unplaced(getAttribute.call(anchor, "href") ?? "");
  if (!url || !lackingPieces(url).length || opensElsewhere(event, anchor)) return;
  event.preventDefault();
  go(url);
}

export function installLinks() {
  for (const type of ["pointerover", "focusin"])
    addEventListener(type, (event) => prepare(anchorOf(event)), true);
  addEventListener(
    "click",
    (event) => {
      beforeClick(event);
      // Added now, it comes after every listener of the page's own.
      removeEventListener("click", afterClick);
      addEventListener("click", afterClick, { once: true });
    },
    true,
  );
}
