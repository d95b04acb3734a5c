// A module cannot be loaded from a file, but can from a blob. Each gets one, with its imports
// pointing at theirs, so that modules stay modules: live bindings, top-level await and all.

import { parse } from "./urls.js";

// The rewriting marks each static specifier this way, and writes it as JSON.
const SPECIFIER = /\/\*harvest:import\*\/("(?:[^"\\]|\\.)*")/g;

/** @param {string} specifier @param {string} base */
const asUrl = (specifier, base) =>
  /^(\.{0,2}\/|[a-z][\w+.-]*:)/i.test(specifier) ? parse(specifier, base)?.href : null;

/** @param {Record<string, string>} entries @param {string} name @param {string} base */
function remap(entries, name, base) {
  const matches = Object.entries(entries)
    .map(([key, target]) => [asUrl(key, base) ?? key, target])
    .filter(([key]) => key === name || (key.endsWith("/") && name.startsWith(key)))
    .sort(([a], [b]) => b.length - a.length);
  return matches.length ? parse(matches[0][1] + name.slice(matches[0][0].length), base)?.href : null;
}

/**
 * @param {string} specifier
 * @param {string} importer
 * @param {ImportMap[]} maps
 * @param {string} base what the maps are relative to
 */
export function resolveSpecifier(specifier, importer, maps = [], base = importer) {
  const name = asUrl(specifier, importer) ?? specifier;
  const scopes = maps
    .flatMap((map) => Object.entries(map.scopes ?? {}))
    .filter(([scope]) => importer.startsWith(parse(scope, base)?.href ?? scope))
    .sort(([a], [b]) => b.length - a.length);
  const choices = [...scopes.map(([, entries]) => entries), ...maps.map((map) => map.imports ?? {})];
  return choices.map((entries) => remap(entries, name, base)).find(Boolean) ?? name;
}

/** The specifiers of a module's static imports. @param {Content} content @returns {string[]} */
export const importsOf = (content) =>
  [...(content.code ?? "").matchAll(SPECIFIER)].map((found) => JSON.parse(found[1]));

/**
 * @param {(specifier: string, importer: string) => string} resolve
 * @param {(text: string, type: string) => string} publish gives text an address
 * @param {(aliases: Record<string, string>) => void} alias makes an import map
 */
export function linker(resolve, publish, alias) {
  /** @type {Map<string, string>} */
  const addresses = new Map();

  /** The address from which the browser can run `entry`. @param {Content} entry @param {Graph} graph */
  return function link(entry, graph) {
    /** @type {Set<Content>} */
    const open = new Set();
    /** @type {Set<string>} */
    const circular = new Set();

    /** @param {Content} content */
    function publishModule(content) {
      if (content.code === undefined) return publish(content.text ?? "", content.type);
      const code = content.code.replace(SPECIFIER, (_, specifier) => {
        const url = resolve(JSON.parse(specifier), content.url);
        const imported = graph.get(url);
        return JSON.stringify(imported ? addressOf(imported) : url);
      });
      return publish(`${code}\n//# sourceURL=${content.url}`, "text/javascript");
    }

    /** @param {Content} content @returns {string} */
    function addressOf(content) {
      // A blob has no address until it is made, so an import that closes a cycle goes by a name.
      if (open.has(content)) {
        circular.add(content.url);
        return `harvest:${content.url}`;
      }
      open.add(content);
      const address = addresses.get(content.url) ?? publishModule(content);
      addresses.set(content.url, address);
      open.delete(content);
      return address;
    }

    // An inline module has no URL of its own to be remembered by.
    const address = [...graph.values()].includes(entry) ? addressOf(entry) : publishModule(entry);
    if (circular.size)
      alias(Object.fromEntries([...circular].map((url) => [`harvest:${url}`, addresses.get(url) ?? ""])));
    return address;
  };
}

/**
 * What stands in for `import.meta`, by the module's URL.
 * @param {(specifier: string, importer: string) => string} resolve
 */
export function metaObjects(resolve) {
  const made = new Map();
  return (/** @type {string} */ url) => {
    if (!made.has(url))
      made.set(url, { url, resolve: (/** @type {string} */ specifier) => resolve(specifier, url) });
    return made.get(url);
  };
}
