// `location` cannot be redefined, so scripts are rewritten to pass it through these filters.
// They let every other value through, and so a script's own `location` variables are unharmed.

import { parse, URL_PARTS } from "./urls.js";

/**
 * @param {() => string} current the address to report
 * @param {(reference: string, how?: "assign" | "replace") => void} go
 * @param {() => boolean} amongOwn whether the windows around this one show pages of the same copy
 */
export function locationFilters(current, go, amongOwn = () => false) {
  const standIn = Object.create(Object.getPrototypeOf(location));
  for (const part of URL_PARTS) {
    Object.defineProperty(standIn, part, {
      enumerable: true,
      get: () => new URL(current())[part],
      set(value) {
        if (part === "hash") location.hash = value;
        else go(part === "href" ? value : Object.assign(new URL(current()), { [part]: value }).href);
      },
    });
  }
  const methods = {
    assign: (/** @type {string} */ reference) => go(reference),
    replace: (/** @type {string} */ reference) => go(reference, "replace"),
    reload: () => location.reload(),
    toString: current,
    ancestorOrigins: location.ancestorOrigins,
  };
  for (const [name, value] of Object.entries(methods)) Object.defineProperty(standIn, name, { value });

  /** @param {any} real */
  const disguise = (real) =>
    new Proxy(
      {},
      {
        get: (_, name) => (name === "location" ? standIn : real[name]),
        set: (_, name, value) =>
          Reflect.set(name === "location" ? standIn : real, name === "location" ? "href" : name, value),
      },
    );

  return {
    /** For `postMessage(a, b)`: no window on disk has the site's origin. @param {any} target */
    audience: (target) =>
      typeof target === "string" && parse(target, current())?.origin === standIn.origin && amongOwn()
        ? "*"
        : target,
    /** `location` becomes `value(location)`. @param {unknown} value */
    value: (value) => (value === location ? standIn : value),
    /** `a.location` becomes `owner(a).location`. @param {unknown} owner */
    owner: (owner) =>
      owner && (owner === globalThis || owner === globalThis.document) ? disguise(owner) : owner,
    /** `location = a` becomes `slot(location, v => location = v).href = a`. @param {unknown} value @param {(value: unknown) => void} assign */
    slot: (value, assign) =>
      value === location ? standIn : Object.defineProperty({}, "href", { get: () => value, set: assign }),
  };
}
