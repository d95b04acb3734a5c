// Scripts fetch whole pages, for search snippets or to swap them in. Side-cars for those would double
// the size of the copy, so the saved page is opened in a hidden frame and hands over its own text.

import { asWritten, bootTag, isRelinked, root } from "./place.js";

// Only a page that knows the key is answered.
const FRAME_NAME = `harvest-reader ${__harvestKey}`;
const FRAMES_AT_ONCE = 4;
const ANSWER_MS = 1000;
const LINK_ATTRIBUTE =
  /(\s(?:href|src|action|poster|style|\w*srcset|data[\w-]*)\s*=\s*)(?:"([^"]*)"|'([^']*)'|([^\s>]+))/gi;
const WORD = /[^\s,()"']+/g;
const { setAttribute } = Element.prototype;

const lanes = Array.from({ length: FRAMES_AT_ONCE }, () => Promise.resolve(/** @type {unknown} */ (null)));

/** @param {string} file @returns {Promise<string | null>} */
function throughFrame(file) {
  return new Promise((resolve) => {
    const frame = Object.assign(document.createElement("iframe"), { name: FRAME_NAME });
    const listening = new AbortController();
    /** @param {string | null} text */
    const finish = (text) => {
      listening.abort();
      frame.remove();
      resolve(text);
    };
    frame.style.display = "none";
    setAttribute.call(frame, "src", root + file);
    // A page without the runtime never answers.
    frame.onload = () => setTimeout(finish, ANSWER_MS, null);
    /** @param {MessageEvent} event */
    const hear = (event) => {
      if (event.source !== frame.contentWindow) return;
      event.stopImmediatePropagation();
      finish(event.data);
    };
    addEventListener("message", hear, { signal: listening.signal, capture: true });
    document.documentElement.append(frame);
  });
}

/** @param {string} file */
export function readPage(file) {
  const text = Promise.resolve(lanes.shift()).then(() => throughFrame(file));
  lanes.push(text);
  return text;
}

export const isBeingRead = () => window.name === FRAME_NAME && parent !== window;

export function handOverPage() {
  const parsed = document.documentElement.outerHTML;
  const before = parsed.slice(0, parsed.lastIndexOf(bootTag.outerHTML));
  // All that follows becomes text, so none of the page's scripts runs.
  document.write("<plaintext hidden>");
  addEventListener("DOMContentLoaded", () => {
    const text = `<!doctype html>${before}${document.querySelector("plaintext")?.textContent}`;
    const restored = text.replace(LINK_ATTRIBUTE, (whole, before, ...values) => {
      const value = values.find((quoted) => quoted !== undefined).replaceAll("&amp;", "&");
      const written = isRelinked(value) ? asWritten(value) : value.replace(WORD, asWritten);
      if (written === value) return whole;
      return `${before}"${written.replaceAll("&", "&amp;").replaceAll('"', "&quot;")}"`;
    });
    // Files have no origin to name. A published copy answers only itself.
    parent.postMessage(restored, location.protocol === "file:" ? "*" : location.origin);
  });
}
