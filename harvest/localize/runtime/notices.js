// A script of its own, in each page from which a reader could leave the copy. It runs before the runtime.

import { crc32 } from "./crc32.js";
import { showBadge, showNotice } from "./panels.js";
import { searchedFor } from "./search_box.js";

const tag = /** @type {HTMLScriptElement} */ (document.currentScript);
const folder = new URL(".", tag.src).href;
const root = new URL("..", folder).href;
const { createElement } = Document.prototype;
const { setAttribute } = Element.prototype;
const { appendChild } = Node.prototype;
const { submit } = HTMLFormElement.prototype;
const { open } = window;
let leaving = false;

/** The runtime answers with the online address to any other way of asking. @param {Element} element @param {string} name */
const written = (element, name) => element.attributes.getNamedItem(name)?.value.trim() ?? null;

/** @param {string} url */
const isOnline = (url) => /^(?:https?|ftp):/i.test(url) && !url.startsWith(root);

/** Resolves to whether the file is there. @param {string} name */
function load(name) {
  return new Promise((resolve) => {
    const script = createElement.call(document, "script");
    setAttribute.call(script, "src", folder + name);
    script.addEventListener("load", () => resolve(true));
    script.addEventListener("error", () => resolve(false));
    appendChild.call(document.documentElement, script);
    script.remove();
  });
}

/** @param {() => void} go */
function leave(go) {
  leaving = true;
  go();
  setTimeout(() => {
    leaving = false;
  }, 1000);
}

/** @param {string} url @param {HTMLFormElement} [form] @param {HTMLElement | null} [button] */
async function explain(url, form, button) {
  await load("absent.js");
  /** @type {{date: string, reasons: [string, number[]][]}} */
  const { date, reasons } = /** @type {any} */ (self).__harvestAbsent ?? { date: "", reasons: [] };
  const hash = crc32(url.split("#")[0]);
  const known = reasons.find(([, hashes]) => hashes.includes(hash))?.[0];
  const why = form
    ? "It needs the site's server to answer it."
    : (known ?? "The crawl did not come across it.");
  /** @param {Event} event */
  const send = (event) =>
    leave(() => {
      if (!form) return;
      event.preventDefault();
      const pressed = createElement.call(document, "input");
      const name = button && written(button, "name");
      if (name)
        form.append(Object.assign(pressed, { type: "hidden", name, value: written(button, "value") ?? "" }));
      setAttribute.call(form, "action", url);
      submit.call(form);
      pressed.remove();
    });
  showNotice({ what: form ? "This form's answer" : "That page", why, date, url, form }, send);
}

/** Returns whether the copy cannot answer the form. @param {HTMLFormElement} form @param {HTMLElement | null} button */
function takeOver(form, button) {
  /** @param {string} name */
  const read = (name) => (button && written(button, `form${name}`)) ?? written(form, name) ?? "";
  if (/dialog/i.test(read("method"))) return false;
  // A form that names no address goes to its own page, where only that page's scripts could answer it.
  const toItself =
    !read("action").split("#")[0] && (/post/i.test(read("method")) || !document.scripts.length);
  const url = toItself ? (tag.dataset.url ?? "") : read("action");
  if (!isOnline(url)) return false;
  const words = searchedFor(form, url);
  if (words === null) explain(url, form, button);
  else {
    load("searchable.js").then((there) => {
      if (there) open.call(window, `${folder}search.html#${new URLSearchParams({ q: words })}`, "_self");
      else explain(url, form, button);
    });
  }
  return true;
}

/** @param {MouseEvent} event */
function afterClick(event) {
  const link = event
    .composedPath()
    .find((node) => node instanceof Element && node.matches("a[href], area[href]"));
  const url = link instanceof Element && written(link, "href");
  if (!url || !isOnline(url) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  explain(new URL(url).href);
}

/** @param {SubmitEvent} event */
function afterSubmit(event) {
  if (takeOver(/** @type {HTMLFormElement} */ (event.target), event.submitter)) event.preventDefault();
}

/** Added while the event is under way, a listener comes after the page's and the runtime's. @param {string} type @param {(event: any) => void} listener */
function last(type, listener) {
  /** @param {Event} event */
  const unlessHandled = (event) => event.defaultPrevented || leaving || listener(event);
  const moveToTheEnd = () => {
    removeEventListener(type, unlessHandled);
    addEventListener(type, unlessHandled, { once: true });
  };
  document.addEventListener(type, moveToTheEnd, true);
}

/** Where a script or a refresh leads the way. @param {any} event */
function onNavigate(event) {
  const { url } = event.destination;
  if (leaving || event.defaultPrevented || !event.cancelable || !isOnline(url)) return;
  event.preventDefault();
  const source = event.sourceElement;
  const form = source instanceof HTMLFormElement ? source : source?.form;
  if (!form || !takeOver(form, source === form ? null : source)) explain(url);
}

tag.remove();
if (tag.dataset.key) Object.assign(self, { __harvestKey: tag.dataset.key });
HTMLFormElement.prototype.submit = function () {
  if (!(navigator.userActivation?.isActive && takeOver(this, null))) submit.call(this);
};
last("click", afterClick);
last("submit", afterSubmit);
// The runtime may have a file for an online address, so its listeners must come first.
const { navigation } = /** @type {any} */ (window);
navigation?.addEventListener(
  "navigate",
  (/** @type {Event} */ event) => "__harvest" in self || onNavigate(event),
);
document.addEventListener("readystatechange", () => navigation?.addEventListener("navigate", onNavigate));
if (tag.dataset.removed) addEventListener("load", () => showBadge(tag.dataset.removed ?? ""));
