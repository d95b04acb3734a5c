// A GET form leads to the saved page that answers it. No form shows another query's page.

import { getAttribute, onlineUrl, setAttribute } from "./elements.js";
import { destination } from "./navigation.js";
import { patchMethod } from "./patch.js";
import { currentUrl } from "./place.js";
import { lackingPieces, lookUp, withSaved } from "./table.js";
import { withoutQuery } from "./urls.js";
import { parameters } from "./variants.js";

const { open } = window;
const TYPED = "input:is([type=search], [type=text], :not([type]))";

/** @param {HTMLFormElement} form @param {HTMLElement | null} button */
function addressOf(form, button) {
  const method = button?.getAttribute("formmethod") ?? getAttribute.call(form, "method") ?? "get";
  if (/post|dialog/i.test(method) || button?.hasAttribute("formaction")) return null;
  const url = onlineUrl(form, "action") ?? new URL(currentUrl());
  url.search = `${new URLSearchParams(/** @type {any} */ (new FormData(form, button)))}`;
  return /^https?:$/.test(url.protocol) ? url.href : null;
}

/** @param {HTMLFormElement} form @param {string} url @param {Saved} [saved] */
function answers(form, url, saved) {
  if (!saved?.file) return false;
  // A static page's scripts can answer for typed words, as a manual's search does.
  const byScripts = saved.scripted && /\.html?$/.test(withoutQuery(url)) && form.querySelector(TYPED);
  return byScripts || parameters(saved.url).join() === parameters(url).join();
}

/**
 * Returns whether it has taken the submission over.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 * @param {() => void} again submits once more
 */
function submitFromDisk(form, button, again) {
  const url = addressOf(form, button);
  if (url && lackingPieces(url).length) {
    withSaved(url, again);
    return true;
  }
  const saved = url ? lookUp(url) : undefined;
  if (url && answers(form, url, saved)) {
    open(destination(url, saved), getAttribute.call(form, "target") || "_self");
    return true;
  }
  if (!/dialog/i.test(getAttribute.call(form, "method") ?? ""))
    setAttribute.call(form, "action", onlineUrl(form, "action")?.href ?? currentUrl());
  return false;
}

export function installForms() {
  const forms = HTMLFormElement.prototype;
  const guarded = forms.submit;
  /** @param {HTMLFormElement} form @param {HTMLElement | null} button */
  const submit = (form, button) =>
    submitFromDisk(form, button, () => submit(form, button)) || guarded.call(form);
  patchMethod(forms, "submit", (_, form) => void submit(form, null));
  /** @param {SubmitEvent} event */
  const last = (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    if (event.defaultPrevented) return;
    const again = () => forms.requestSubmit.call(form, event.submitter);
    if (submitFromDisk(form, event.submitter, again)) event.preventDefault();
  };
  // Added now, it comes after every listener of the page's own.
  addEventListener("submit", () => addEventListener("submit", last, { once: true }), true);
}
