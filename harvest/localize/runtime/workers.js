// A worker cannot start from a file. One starts from a blob of the runtime, and is then sent its script.

import { loadGraph } from "./modules.js";
import { patchConstructor, patchMethod } from "./patch.js";
import { baseUrl, original } from "./place.js";
import { read } from "./sidecars.js";

const { createObjectURL } = URL;

/** Scripts that the page has made itself may hold rewritten functions too. @type {Map<string, Blob>} */
const blobs = new Map();

/** @param {MessagePort} port */
function serve(port) {
  port.onmessage = async ({ data: { id, url, whole } }) => {
    port.postMessage({ id, answer: await (whole ? loadGraph([url]) : read(url)) });
  };
}

/** @param {string} reference @param {string[]} atHand */
async function gather(reference, atHand) {
  const blob = blobs.get(reference);
  const url = original(reference) ?? baseUrl();
  const graph = await loadGraph(blob ? atHand : [url, ...atHand]);
  const entry = blob ? { url, type: "text/javascript", code: await blob.text() } : graph.get(url);
  return { entry, graph };
}

/** @param {string} runtime the source of worker.js @param {string[]} atHand */
export function installWorkers(runtime, atHand) {
  patchMethod(URL, "createObjectURL", (native, _, [object]) => {
    const address = native(object);
    if (object instanceof Blob && /script|^$/.test(object.type)) blobs.set(address, object);
    return address;
  });
  patchMethod(URL, "revokeObjectURL", (native, _, [address]) => {
    blobs.delete(address);
    return native(address);
  });
  patchConstructor("Worker", (native, [given, options], subclass) => {
    const reference = String(given);
    if (!blobs.has(reference) && !original(reference))
      return Reflect.construct(native, [given, options], subclass);
    const starter = createObjectURL(new Blob([runtime], { type: "text/javascript" }));
    const worker = Reflect.construct(native, [starter, { name: options?.name }], subclass);
    const post = native.prototype.postMessage.bind(worker);
    /** @type {unknown[][]} */
    const early = [];
    worker.postMessage = (/** @type {unknown} */ message, /** @type {any} */ transfer) => {
      // Cloned now, as the caller may change it once this returns.
      const moved = (Array.isArray(transfer) ? transfer : transfer?.transfer) ?? [];
      early.push(structuredClone([message, moved], { transfer: moved }));
    };
    const channel = new MessageChannel();
    serve(channel.port1);
    const running = new MessageChannel();
    running.port1.onmessage = () => {
      delete worker.postMessage;
      for (const args of early) post(...args);
    };
    gather(reference, atHand).then(({ entry, graph }) => {
      if (entry) post({ entry, graph, module: options?.type === "module" }, [channel.port2, running.port2]);
      else worker.dispatchEvent(new Event("error"));
    });
    return worker;
  });
}
