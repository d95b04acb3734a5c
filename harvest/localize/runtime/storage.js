// Chromium gives all local files one storage, and `harvest serve NAME` one to all projects.

import { crc32 } from "./crc32.js";
import { patchMethod, patchProperty } from "./patch.js";

const PREFIX = `harvest-${crc32(__harvestKey)} `;
// MediaWiki keeps its modules there, and would then ask for bundles of the rest, which no visit saw.
const CODE_CACHE = /^MediaWikiModuleStore:/;

/** @typedef {{keys(): Iterable<string>, get(key: string): string | null | undefined,
 *             set(key: string, value: string): unknown, delete(key: string): unknown}} Items */

/** This copy's part of a storage. @param {Storage} real @returns {Items} */
const partOf = (real) => ({
  keys: () => Object.keys(real).flatMap((key) => (key.startsWith(PREFIX) ? [key.slice(PREFIX.length)] : [])),
  get: (key) => real.getItem(PREFIX + key),
  set: (key, value) => real.setItem(PREFIX + key, value),
  delete: (key) => real.removeItem(PREFIX + key),
});

/** @param {Items} items */
function storageOf(items) {
  /** @param {unknown} key */
  const getItem = (key) => items.get(String(key)) ?? null;
  /** @param {unknown} key @param {unknown} value */
  const setItem = (key, value) =>
    void (CODE_CACHE.test(String(key)) || items.set(String(key), String(value)));
  /** @param {unknown} key */
  const removeItem = (key) => void items.delete(String(key));
  const keys = () => [...items.keys()];
  const methods = {
    getItem,
    setItem,
    removeItem,
    key: (/** @type {number} */ index) => keys()[index] ?? null,
    clear: () => keys().forEach(removeItem),
    get length() {
      return keys().length;
    },
  };
  return new Proxy(Object.create(Object.setPrototypeOf(methods, Storage.prototype)), {
    get: (base, key) => (key in base ? base[key] : (getItem(key) ?? undefined)),
    set: (_, key, value) => !setItem(key, value),
    deleteProperty: (_, key) => !removeItem(key),
    has: (base, key) => key in base || getItem(key) !== null,
    ownKeys: keys,
    getOwnPropertyDescriptor: (_, key) =>
      getItem(key) === null
        ? undefined
        : { value: getItem(key), writable: true, enumerable: true, configurable: true },
  });
}

/** What a private copy stored, any local page could read, so it stores nothing. @param {boolean} isPrivate */
export function installStorage(isPrivate) {
  for (const name of ["localStorage", "sessionStorage"]) {
    /** @type {Storage | undefined} */
    let storage;
    patchProperty(window, name, {
      get: (_, real) => (storage ??= storageOf(isPrivate ? new Map() : partOf(real()))),
    });
  }
  for (const name of ["open", "deleteDatabase"]) {
    patchMethod(IDBFactory.prototype, name, (native, factory, [database, ...rest]) => {
      if (isPrivate) throw new DOMException("A private copy stores nothing.", "SecurityError");
      return native.call(factory, PREFIX + database, ...rest);
    });
  }
}
