// A script tag is the only way in which a page on disk can read another file.

import { root } from "./place.js";

const { setAttribute } = Element.prototype;
const write = document.write.bind(document);

/** @type {Map<string, Promise<unknown>>} */
const loading = new Map();
/** Files that have run, or have failed to. @type {Set<string>} */
export const settled = new Set();

/** @param {string} file */
export function load(file) {
  const started =
    loading.get(file) ??
    new Promise((done) => {
      const tag = document.createElement("script");
      setAttribute.call(tag, "src", root + file);
      tag.onload = tag.onerror = () => done(settled.add(file));
      // It still runs, and the page never meets a tag that it did not write.
      document.documentElement.appendChild(tag).remove();
    });
  loading.set(file, started);
  return started;
}

/** Load files until `lacking` names no more. @param {() => string[]} lacking */
export async function loadAll(lacking) {
  for (let files = lacking(); files.length; files = lacking()) await Promise.all(files.map(load));
}

/** @type {(() => void)[]} */
const paused = [];

/** Like `loadAll`, but holds up the parser. @param {() => string[]} lacking @param {() => void} then */
export function loadAllNow(lacking, then) {
  const files = lacking();
  if (!files.length) return then();
  paused.push(() => {
    for (const file of files) settled.add(file);
    for (const tag of document.querySelectorAll("script[data-harvest-loader]")) tag.remove();
    loadAllNow(lacking, then);
  });
  const tags = files.map((file) => `<script data-harvest-loader src="${root + file}"></script>`);
  write(`${tags.join("")}<script data-harvest-loader>__harvest.resume()</script>`);
}

export const resume = () => paused.pop()?.();
