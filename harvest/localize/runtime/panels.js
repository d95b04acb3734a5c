// What notices.js shows. Each element sets all of its own style, so that the site's sheets do not reach it.

const FONT = "font:16px/1.5 system-ui,sans-serif;color:#23261f;text-align:left;direction:ltr;";
const BUTTON = "padding:8px 16px;border:1px solid #2c6e3f;border-radius:8px;cursor:pointer;";
const { createElement } = Document.prototype;
const { setAttribute } = Element.prototype;

/** @type {HTMLDialogElement | undefined} */
let shown;
/** @type {(event: Event) => void} */
let onClick;

/** @param {Event} event */
function keepToItself(event) {
  if (!shown || !event.composedPath().includes(shown)) return;
  event.stopImmediatePropagation();
  if (event.type === "click") onClick(event);
}

// A router would take the notice's link for one of its routes, and the runtime would point it at a file.
for (const type of ["click", "pointerover", "focusin"]) addEventListener(type, keepToItself, true);

/** @param {string} name @param {string} style @param {(Node | string)[]} children */
function make(name, style, ...children) {
  const element = createElement.call(document, name);
  element.style.cssText = `all:revert;${FONT}${style}`;
  element.append(...children);
  return element;
}

/** @param {string} day as in 2024-05-31 */
const spelled = (day) => new Date(day).toLocaleDateString("en", { dateStyle: "long", timeZone: "UTC" });

/** @param {Element} element */
const attach = (element) => (document.querySelector("body") ?? document.documentElement).append(element);

/**
 * @param {{what: string, why: string, date: string, url: string, form?: HTMLFormElement}} notice
 * @param {(event: Event) => void} goOnline
 */
export function showNotice({ what, why, date, url, form }, goOnline) {
  const link = make("a", "color:#2c6e3f;overflow-wrap:anywhere", url);
  setAttribute.call(link, "href", url);
  setAttribute.call(link, "rel", "noreferrer");
  Object.assign(link, { form }); // by this the guard knows that the reader is sending it
  const back = make("button", `${BUTTON}background:#2c6e3f;color:#fff`, "Back to the page");
  const dialog = /** @type {HTMLDialogElement} */ (
    make(
      "dialog",
      "width:min(32em,80vw);padding:24px;border:1px solid #c9c5b8;border-radius:12px;background:#fff;box-shadow:0 8px 40px #0005",
      make("h2", "margin:0;font-size:20px;font-weight:600", `${what} is not in this copy`),
      make("p", "", why, date && ` This copy was made on ${spelled(date)}.`),
      make("p", "", form ? "With a network, you can send it to " : "With a network, it is at ", link),
      back,
    )
  );
  setAttribute.call(dialog, "aria-label", "Not in this copy");
  setAttribute.call(dialog, "lang", "en");
  dialog.addEventListener("close", () => dialog.remove());
  onClick = (event) => {
    if (event.target === link) goOnline(event);
    if (event.target === link || event.target === back) setTimeout(() => dialog.close());
  };
  shown?.close();
  shown = dialog;
  attach(dialog);
  dialog.showModal();
  back.focus();
}

/** @param {string} day */
export function showBadge(day) {
  const badge = make(
    "div",
    "position:fixed;z-index:2147483647;right:8px;bottom:8px;padding:2px 10px;border-radius:6px;background:#fbe7a1;font-size:13px;pointer-events:none",
    `The site has since removed this page (noticed on ${spelled(day)}).`,
  );
  setAttribute.call(badge, "role", "note");
  attach(badge);
}
