// An element's real attribute names the file, while scripts read back the address that they know.

import { localValue } from "./addresses.js";
import { patchConstructor, patchMethod, patchProperty } from "./patch.js";
import { asWritten, baseUrl, isInCopy, original } from "./place.js";
import { parse, URL_PARTS } from "./urls.js";

export const { getAttribute, setAttribute, removeAttribute } = Element.prototype;

/** Attributes that load something as soon as they are set. @type {Record<string, string[]>} */
export const LOADING = {
  img: ["src", "srcset"],
  source: ["src", "srcset"],
  script: ["src"],
  link: ["href"],
  iframe: ["src"],
  frame: ["src"],
  embed: ["src"],
  object: ["data"],
  video: ["src", "poster"],
  audio: ["src"],
  track: ["src"],
  input: ["src"],
  image: ["href", "xlink:href"],
  use: ["href", "xlink:href"],
};
/** Those that wait for the reader. They stay as written until then. @type {Record<string, string[]>} */
const LEADING = { a: ["href"], area: ["href"], form: ["action"], base: ["href"] };
// A file has no origin, so it can pass neither check.
export const CHECKS = ["crossorigin", "integrity"];

/** An attribute and not a WeakMap, so that it survives cloning. @param {string} name */
export const memo = (name) => `data-harvest-${name.replace(":", "-")}`;

/** @param {Record<string, string[]>} attributes @param {Element} element @param {string} name */
const holds = (attributes, element, name) => attributes[element.localName]?.includes?.(name);

/**
 * @param {Element} element
 * @param {string} name
 * @param {string} value
 * @param {(value: string) => void} store
 */
export function place(element, name, value, store) {
  const local = localValue(element, name, value);
  if (local === value) removeAttribute.call(element, memo(name));
  else setAttribute.call(element, memo(name), value);
  if (typeof local === "string") return store(local);
  local.then((ready) => getAttribute.call(element, memo(name)) === value && store(ready));
}

/** @param {Element} element @param {string} name @param {unknown} value @param {(value: any) => void} store */
function assign(element, name, value, store) {
  if (holds(LOADING, element, name)) {
    return place(element, name, String(value), (local) => store(local === String(value) ? value : local));
  }
  if (holds(LEADING, element, name)) removeAttribute.call(element, memo(name));
  if (!(CHECKS.includes(name) && Object.hasOwn(LOADING, element.localName))) store(value);
}

/** @param {Element} element @param {string} name */
function written(element, name) {
  const value = getAttribute.call(element, name);
  return getAttribute.call(element, memo(name)) ?? (value === null ? null : asWritten(value));
}

/** @param {Element} element @param {string} name */
export function onlineUrl(element, name) {
  const value = written(element, name);
  return value === null ? null : parse(isInCopy(value) ? (original(value) ?? value) : value, baseUrl());
}

/** @param {string} tag @param {string} name */
function patchReflection(tag, name) {
  const prototype = Object.getPrototypeOf(document.createElement(tag));
  const owner = Object.hasOwn(prototype, name) ? prototype : Object.getPrototypeOf(prototype);
  if (tag === "audio") return; // it shares its property with <video>
  patchProperty(owner, name, {
    get: (element, real) =>
      (name === "srcset" ? written(element, name) : onlineUrl(element, name)?.href) ?? real(),
    set: (element, value, store) => assign(element, name, value, store),
  });
}

function patchAttributeMethods() {
  const { prototype } = Element;
  patchMethod(prototype, "setAttribute", (native, element, [name, value]) =>
    assign(element, String(name).toLowerCase(), value, (final) => native.call(element, name, final)),
  );
  patchMethod(prototype, "setAttributeNS", (native, element, [space, name, value]) =>
    assign(element, name, value, (final) => native.call(element, space, name, final)),
  );
  patchMethod(prototype, "getAttribute", (native, element, [name]) =>
    holds(LOADING, element, name) || holds(LEADING, element, name)
      ? written(element, name)
      : native.call(element, name),
  );
  patchMethod(prototype, "removeAttribute", (native, element, [name]) => {
    if (holds(LOADING, element, name) || holds(LEADING, element, name)) native.call(element, memo(name));
    return native.call(element, name);
  });
}

/** `anchor.pathname` and the like. @param {object} prototype */
function patchUrlParts(prototype) {
  for (const part of URL_PARTS.filter((part) => part !== "href")) {
    patchProperty(prototype, part, {
      get: (anchor, real) => onlineUrl(anchor, "href")?.[part] ?? real(),
      set(anchor, value) {
        const url = onlineUrl(anchor, "href");
        if (url && part !== "origin") anchor.href = Object.assign(url, { [part]: value }).href;
      },
    });
  }
}

export function installElements() {
  for (const [tag, names] of Object.entries({ ...LOADING, ...LEADING })) {
    for (const name of names) patchReflection(tag, name);
  }
  patchAttributeMethods();
  patchUrlParts(HTMLAnchorElement.prototype);
  patchUrlParts(HTMLAreaElement.prototype);
  for (const { prototype } of [HTMLScriptElement, HTMLLinkElement, HTMLImageElement, HTMLMediaElement]) {
    for (const name of ["crossOrigin", "integrity"]) patchProperty(prototype, name, { set() {} });
  }
  patchConstructor("Audio", (native, [src], subclass) =>
    Object.assign(Reflect.construct(native, [], subclass), src === undefined ? {} : { src }),
  );
}
