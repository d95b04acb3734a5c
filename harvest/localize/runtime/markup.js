// Addresses that arrive inside markup or CSS, where no setter sees them.

import { localCss, localValue } from "./addresses.js";
import { CHECKS, getAttribute, LOADING, memo, place, removeAttribute, setAttribute } from "./elements.js";
import { patchConstructor, patchMethod } from "./patch.js";
import { withoutFragment } from "./urls.js";
import { showMark } from "./windows.js";

const CANDIDATES = `${Object.keys(LOADING).join()},style,[style*="url(" i]`;
const WRITTEN_ADDRESS = /(<(script|link)\b[^>]*?\s(src|href)\s*=\s*["']?)([^"'\s>]+)/gi;

/** @param {string} css @param {(css: string) => void} store */
async function repairCss(css, store) {
  if (!/url\(/i.test(css)) return;
  const local = await localCss(css);
  if (local !== css) store(local);
}

/** @param {Element} element @param {string} name */
function repairAttribute(element, name) {
  const value = getAttribute.call(element, name);
  if (value === null || element.hasAttribute(memo(name))) return;
  place(element, name, value, (local) => {
    // Setting it again would load a frame or a style sheet again.
    if (local === value || (!name.endsWith("srcset") && local === new URL(value, location.href).href)) return;
    for (const check of CHECKS) removeAttribute.call(element, check);
    setAttribute.call(element, name, local);
  });
}

/** @param {Element} element */
function repairStyle(element) {
  const css = getAttribute.call(element, "style") ?? "";
  repairCss(
    css,
    (local) => getAttribute.call(element, "style") === css && setAttribute.call(element, "style", local),
  );
}

/** @param {Node} text */
function repairSheet(text) {
  const css = text.nodeValue ?? "";
  repairCss(css, (local) => {
    if (text.nodeValue === css) text.nodeValue = local;
  });
}

/** @param {Element} element */
function repair(element) {
  // A script has run, or never will, by the time that it is seen here.
  const names = element.localName === "script" ? [] : (LOADING[element.localName] ?? []);
  for (const name of names) repairAttribute(element, name);
  if (element.localName === "style") element.childNodes.forEach(repairSheet);
  if (element.matches("iframe, frame")) showMark();
  repairStyle(element);
}

/** @param {MutationRecord[]} records */
function repairAll(records) {
  /** @type {Set<Node>} */
  const searched = new Set();
  for (const { type, target, addedNodes } of records) {
    if (type === "attributes") repairStyle(/** @type {Element} */ (target));
    for (const node of addedNodes) {
      searched.add(node);
      // The parser reports each node of a page, though a search of its parent has covered it.
      if (searched.has(target)) continue;
      if (target.nodeName === "STYLE") repairSheet(node);
      if (!(node instanceof Element)) continue;
      if (node.matches(CANDIDATES)) repair(node);
      node.querySelectorAll(CANDIDATES).forEach(repair);
    }
  }
}

/** @param {string} html */
function localMarkup(html) {
  return html.replace(WRITTEN_ADDRESS, (whole, before, tag, name, reference) => {
    const local = localValue(
      document.createElement(tag),
      name,
      withoutFragment(reference).replaceAll("&amp;", "&"),
    );
    return typeof local === "string" ? before + local : whole;
  });
}

/** For calls that cannot wait for a piece of the table. @param {unknown} css */
function cssNow(css) {
  const local = typeof css === "string" && localCss(css);
  return typeof local === "string" ? local : css;
}

export function installMarkup() {
  const observer = new MutationObserver(repairAll);
  const watching = { childList: true, subtree: true, attributeFilter: ["style"] };
  observer.observe(document, watching);
  patchMethod(Element.prototype, "attachShadow", (native, element, args) => {
    const shadow = native.apply(element, args);
    observer.observe(shadow, watching);
    return shadow;
  });
  for (const name of ["write", "writeln"]) {
    patchMethod(Document.prototype, name, (native, self, parts) =>
      native.call(self, localMarkup(parts.join(""))),
    );
  }
  for (const name of ["insertRule", "replace", "replaceSync"]) {
    patchMethod(CSSStyleSheet.prototype, name, (native, sheet, [css, ...rest]) =>
      native.call(sheet, cssNow(css), ...rest),
    );
  }
  patchConstructor("FontFace", (native, [family, source, ...rest], subclass) =>
    Reflect.construct(native, [family, cssNow(source), ...rest], subclass),
  );
}
