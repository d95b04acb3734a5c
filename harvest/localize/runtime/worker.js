// The runtime inside a worker. Its first message brings the script, and ports to the page.

import { warnMissing } from "./content.js";
import { linker, metaObjects, resolveSpecifier } from "./linker.js";
import { locationFilters } from "./location.js";
import { installNetwork } from "./network.js";
import { patchMethod } from "./patch.js";
import { webAddress, withoutQuery } from "./urls.js";
import { closest } from "./variants.js";

/** Chromium lets a worker on disk load no blob. @param {string} text @param {string} type */
const dataAddress = (text, type) =>
  `data:${type};charset=utf-8,${text.replace(/[%#\t\r\n]|[^\0-~]+/gu, encodeURIComponent)}`;

/** @param {MessagePort} port */
function asking(port) {
  /** @type {Map<number, (answer: any) => void>} */
  const waiting = new Map();
  let asked = 0;
  port.onmessage = ({ data: { id, answer } }) => {
    waiting.get(id)?.(answer);
    waiting.delete(id);
  };
  /** @param {string} url @param {boolean} [whole] with all that it imports @returns {Promise<any>} */
  return (url, whole) =>
    new Promise((resolve) => {
      waiting.set(++asked, resolve);
      port.postMessage({ id: asked, url, whole });
    });
}

/** @param {MessageEvent<{entry: Content, graph: Graph, module: boolean}>} event */
async function start(event) {
  event.stopImmediatePropagation();
  const { entry, graph, module } = event.data;
  const [requests, running] = event.ports;
  const ask = asking(requests);
  const link = linker(resolveSpecifier, dataAddress, () => {});
  const meta = metaObjects(resolveSpecifier);
  const held = [...graph].map(([url, content]) => ({ url, content }));
  /** @type {Source} */
  const source = {
    original: (reference) => webAddress(reference, entry.url),
    read: ask,
    readNow: (url) =>
      closest(
        held.filter((row) => withoutQuery(row.url) === withoutQuery(url)),
        url,
      )?.content,
  };
  const calls = {
    ...locationFilters(
      () => entry.url,
      () => {},
    ),
    meta: (/** @type {string | null} */ url) => meta(url ?? entry.url),
    /** @param {string | null} importer @param {unknown} specifier @param {ImportCallOptions} [options] */
    async import(importer, specifier, options) {
      const url = resolveSpecifier(String(specifier), importer ?? entry.url);
      const more = await ask(url, true);
      return import(more.has(url) ? link(more.get(url), more) : url, options);
    },
  };
  Object.assign(globalThis, { __harvest: calls });
  installNetwork(source);
  /** @param {Content} content */
  const scriptAddress = (content) => dataAddress(content.code ?? content.text ?? "", "text/javascript");
  patchMethod(globalThis, "importScripts", (native, _, references) => {
    for (const reference of references) {
      const url = source.original(reference);
      const content = url ? source.readNow(url) : undefined;
      if (url && !content) warnMissing("worker", url);
      native(content ? scriptAddress(content) : (url ?? reference));
    }
  });
  try {
    if (module) await import(link(entry, graph));
    else importScripts(scriptAddress(entry));
  } catch (error) {
    reportError(error);
  }
  running.postMessage(null);
}

addEventListener("message", start, { once: true });
