// fetch and XMLHttpRequest, answered from the copy. Pages and workers share this.

import { answerTo, warnMissing } from "./content.js";
import { crc32 } from "./crc32.js";
import { patchConstructor, patchMethod, patchProperty } from "./patch.js";
import { withoutFragment, withoutQuery } from "./urls.js";

const { createObjectURL, revokeObjectURL } = URL;
const READING = /^(GET|HEAD)$/i;
const ANSWERS_A_SECOND = 100;

/**
 * Reading a copy must not change the site. A POST gets the answer that was saved for it, if any,
 * and otherwise fails as it would offline.
 * @param {Source} source
 * @param {string} method
 * @param {string} url
 * @param {unknown} body
 */
async function savedAnswer(source, method, url, body) {
  if (!/^POST$/i.test(method)) return null;
  const [address, text] = [withoutFragment(url), String(body ?? "")];
  const key = `harvest-post=${crc32(`${address} ${text}`)}-${new Blob([text]).size}`;
  const content = await source.read(`${address}${address.includes("?") ? "&" : "?"}${key}`);
  return content?.url.endsWith(key) && !content.status ? { ...content, url: address } : null;
}

/** @param {Response} response @param {string} url @param {boolean} redirected */
function withAddress(response, url, redirected) {
  /** @returns {Response} */
  const clone = () => withAddress(Response.prototype.clone.call(response), url, redirected);
  return Object.defineProperties(response, {
    url: { value: url },
    redirected: { value: redirected },
    type: { value: "basic" },
    clone: { value: clone },
  });
}

/** @param {Source} source */
function installFetch(source) {
  patchConstructor("Request", (native, [input, ...rest], subclass) => {
    const target = input instanceof native ? input : (source.original(input) ?? input);
    return Reflect.construct(native, [target, ...rest], subclass);
  });
  patchMethod(globalThis, "fetch", async (native, _, [input, options]) => {
    const request = input instanceof Request ? input : null;
    const url = source.original(request?.url ?? input);
    if (!url) return native(input, options);
    const method = options?.method ?? request?.method ?? "GET";
    const reading = READING.test(method);
    const content = await (reading
      ? source.read(url)
      : savedAnswer(source, method, url, options?.body ?? (await request?.clone().text())));
    if (!content && !reading) throw new TypeError(`Failed to fetch: a saved page sends no ${method} request`);
    (options?.signal ?? request?.signal)?.throwIfAborted();
    if (!content) return native(request ?? url, options);
    const range = new Headers(options?.headers ?? request?.headers).get("Range");
    const { body, headers, status } = answerTo(content, range);
    const response = new Response(/^HEAD$/i.test(method) ? null : body, { status, headers });
    const redirected = content.url.split("?")[0] !== withoutFragment(url).split("?")[0];
    return withAddress(response, redirected ? content.url : withoutFragment(url), redirected);
  });
}

/** The browser's own object is pointed at a blob, so its events and response types all work. @param {Source} source */
function installXhr(source) {
  const { prototype } = XMLHttpRequest;
  const { open } = prototype;
  /** @type {WeakMap<XMLHttpRequest, {url: string, method: string, async: boolean, range?: string,
   *                                  content?: Content, answer?: ReturnType<typeof answerTo>}>} */
  const requests = new WeakMap();

  patchMethod(prototype, "open", (native, xhr, [method, reference, ...rest]) => {
    const url = source.original(reference);
    if (url) requests.set(xhr, { url, method, async: !rest.length || !!rest[0] });
    else requests.delete(xhr);
    return native.call(xhr, method, url ?? reference, ...rest);
  });
  patchMethod(prototype, "setRequestHeader", (native, xhr, [name, value]) => {
    const request = requests.get(xhr);
    if (request && /^range$/i.test(name)) request.range = value;
    return native.call(xhr, name, value);
  });
  patchMethod(prototype, "getResponseHeader", (native, xhr, [name]) => {
    const headers = requests.get(xhr)?.answer?.headers;
    return headers ? new Headers(headers).get(name) : native.call(xhr, name);
  });
  patchMethod(prototype, "abort", (native, xhr) => {
    requests.delete(xhr);
    return native.call(xhr);
  });
  patchMethod(prototype, "send", (native, xhr, args) => {
    const request = requests.get(xhr);
    if (!request) return native.apply(xhr, args);
    /** @param {Content | null | undefined} content */
    const answer = (content) => {
      if (requests.get(xhr) !== request) return;
      if (content) {
        request.content = content;
        request.answer = answerTo(content, request.range);
        const blob = createObjectURL(request.answer.body);
        xhr.addEventListener("loadend", () => revokeObjectURL(blob), { once: true });
        open.call(xhr, "GET", blob, request.async);
      }
      native.call(xhr);
    };
    if (!READING.test(request.method)) {
      /** @param {Content | null} content */
      const answerOrFail = (content) => {
        if (!content && requests.get(xhr) === request) open.call(xhr, "GET", "blob:refused", request.async);
        answer(content);
      };
      if (!request.async) return answerOrFail(null);
      return void savedAnswer(source, request.method, request.url, args[0]).then(answerOrFail);
    }
    if (request.async) return void source.read(request.url).then(answer);
    const content = source.readNow(request.url);
    if (!content) warnMissing("worker", request.url);
    return answer(content);
  });
  patchProperty(prototype, "status", {
    get: (xhr, real) => real() && (requests.get(xhr)?.answer?.status ?? real()),
  });
  patchProperty(prototype, "responseURL", {
    get: (xhr, real) => real() && (requests.get(xhr)?.content?.url ?? real()),
  });
}

/** A page that polls counts on the server to make it wait, and would hang the tab. @param {Source} source */
function paced(source) {
  /** By address, its query aside. @type {Map<string, {count: number, over: Promise<void>}>} */
  const seconds = new Map();
  /** @param {string} url */
  async function read(url) {
    const address = withoutQuery(url);
    const second = seconds.get(address) ?? {
      count: 0,
      over: new Promise((done) => setTimeout(done, 1000)).then(() => void seconds.delete(address)),
    };
    seconds.set(address, second);
    if (++second.count > ANSWERS_A_SECOND) await second.over;
    return source.read(url);
  }
  return { ...source, read };
}

/** @param {Source} source */
export function installNetwork(source) {
  installFetch(paced(source));
  installXhr(paced(source));
}
