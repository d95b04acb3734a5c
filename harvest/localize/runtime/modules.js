// The page's module scripts and dynamic imports.

import { importsOf, linker, metaObjects, resolveSpecifier } from "./linker.js";
import { loadAll, loadAllNow } from "./loader.js";
import { reportMissing } from "./navigation.js";
import { baseUrl, original } from "./place.js";
import { lackingFiles, readNow } from "./sidecars.js";
import { lookUp } from "./table.js";
import { webAddress } from "./urls.js";

const { createObjectURL } = URL;
const { getAttribute, setAttribute } = Element.prototype;
const firstBase = baseUrl();
const importMapTags = document.getElementsByTagName("script");
/** @type {WeakMap<Element, ImportMap>} */
const importMaps = new WeakMap();

/** @param {HTMLScriptElement} tag @returns {ImportMap} */
function readImportMap(tag) {
  try {
    if (!importMaps.has(tag)) importMaps.set(tag, JSON.parse(tag.text));
  } catch {
    // The browser has reported it already.
  }
  return importMaps.get(tag) ?? {};
}

/** @param {string} specifier @param {string} importer */
function resolve(specifier, importer) {
  const maps = [...importMapTags].filter((tag) => tag.type === "importmap").map(readImportMap);
  return resolveSpecifier(specifier, importer, maps, firstBase);
}

const link = linker(
  resolve,
  (text, type) => createObjectURL(new Blob([text], { type })),
  (imports) => {
    const tag = Object.assign(document.createElement("script"), {
      type: "importmap",
      text: JSON.stringify({ imports }),
    });
    document.documentElement.appendChild(tag).remove();
  },
);

/** @type {WeakMap<Content, string[]>} */
const resolved = new WeakMap();

/** @param {Content} content */
function dependencies(content) {
  const urls =
    resolved.get(content) ?? importsOf(content).map((specifier) => resolve(specifier, content.url));
  resolved.set(content, urls);
  return urls;
}

/** Follows static imports as far as the side-cars loaded so far allow. @param {string[]} urls */
function explore(urls) {
  /** @type {Graph} */
  const graph = new Map();
  const reached = new Set(urls);
  for (const url of reached) {
    const content = /^https?:/.test(url) && readNow(url);
    if (!content) continue;
    graph.set(url, content);
    for (const next of dependencies(content)) reached.add(next);
  }
  const web = [...reached].filter((url) => /^https?:/.test(url));
  return {
    graph,
    lacking: [...new Set(web.flatMap(lackingFiles))],
    absent: web.filter((url) => !graph.has(url)),
  };
}

/** @param {string[]} urls */
function loadedGraph(urls) {
  const { graph, absent } = explore(urls);
  for (const url of absent) if (lookUp(url)?.file !== "") reportMissing("module", url);
  return graph;
}

/** The modules at `urls`, and all that they import. @param {string[]} urls */
export async function loadGraph(urls) {
  await loadAll(() => explore(urls).lacking);
  return loadedGraph(urls);
}

/** An address from which the browser can run the module. @param {string} url */
export async function moduleAddress(url) {
  const graph = await loadGraph([url]);
  const entry = graph.get(url);
  return entry ? link(entry, graph) : url;
}

/** Runs the module whose tag, made inert, stands just before the caller's. */
function runModule() {
  const caller = /** @type {HTMLScriptElement} */ (document.currentScript);
  const inert = /** @type {HTMLScriptElement} */ (caller.previousElementSibling);
  const parsing = document.readyState === "loading";
  caller.remove();
  const src = getAttribute.call(inert, "src");
  const url = src === null ? null : (original(src) ?? src);
  const inline = { url: baseUrl(), type: "text/javascript", code: inert.text };
  const urls = url ? [url] : dependencies(inline);

  function run() {
    const graph = loadedGraph(urls);
    const entry = url ? graph.get(url) : inline;
    const address = entry ? link(entry, graph) : String(url);
    // Only a tag that the parser meets runs in its turn, before DOMContentLoaded.
    if (parsing)
      document.write(
        `<script type="module" data-harvest-module src="${encodeURI(decodeURI(address))}"${inert.hasAttribute("async") ? " async" : ""}></script>`,
      );
    const tag = parsing ? document.querySelector("script[data-harvest-module]") : insertModule(address);
    for (const outcome of ["load", "error"])
      tag?.addEventListener(outcome, () => inert.dispatchEvent(new Event(outcome)));
    tag?.remove();
  }

  if (parsing) loadAllNow(() => explore(urls).lacking, run);
  else loadGraph(urls).then(run);
}

/** @param {string} address */
function insertModule(address) {
  const tag = Object.assign(document.createElement("script"), { type: "module", async: false });
  setAttribute.call(tag, "src", address);
  return document.documentElement.appendChild(tag);
}

/** A loader may put an inline module into the page. The browser fails on its imports, and this runs it. */
export function installLateModules() {
  new MutationObserver((records) => {
    for (const tag of records.flatMap((record) => [...record.addedNodes])) {
      if (!(tag instanceof HTMLScriptElement) || tag.type !== "module" || tag.hasAttribute("src")) continue;
      const inline = { url: baseUrl(), type: "text/javascript", code: tag.text };
      const urls = dependencies(inline);
      if (urls.length) loadGraph(urls).then((graph) => insertModule(link(inline, graph)).remove());
    }
  }).observe(document, { childList: true, subtree: true });
}

const meta = metaObjects(resolve);

/** Rewritten scripts call these. An inline script gives null for its URL. */
export const moduleCalls = {
  runModule,
  meta: (/** @type {string | null} */ url) => meta(url ?? firstBase),
  /** @param {string | null} importer @param {unknown} specifier @param {ImportCallOptions} [options] */
  async import(importer, specifier, options) {
    const url = resolve(String(specifier), importer ?? baseUrl());
    const online = webAddress(url, "about:blank") ?? (url.startsWith("file:") ? original(url) : null);
    return import(online ? await moduleAddress(online) : url, options);
  },
};
