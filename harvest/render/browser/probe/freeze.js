// The probe's part that copies a page without its scripts.

(() => {
  const DEAD = `script, noscript, meta[charset], meta[http-equiv="content-type" i],
    link:is([rel~=modulepreload], [rel~=prefetch], [rel~=preload]:not([as=style]))`;
  // In a document without a window, a copy loads nothing and runs no constructor.
  const inert = document.implementation.createHTMLDocument();

  /** The body at each route after `#`, the page's own first. @type {Map<string, Element>} */
  const routes = new Map();

  function keepRoute() {
    const [body] = /** @type {Element[]} */ (still(document.body));
    routes.set(routes.size ? location.hash.slice(1) : "", body);
  }

  /** Each route becomes the target of its own links, and shows only while it is. @param {Element} page */
  function addRoutes(page) {
    const parts = [...routes].map(([id, body]) => {
      const part = Object.assign(inert.createElement("div"), { className: "harvest-route" }, id && { id });
      part.append(...body.childNodes);
      return part;
    });
    page.querySelector("body")?.replaceChildren(...parts);
    for (const link of page.querySelectorAll("a[href^='#/'], a[href^='#!']"))
      link.setAttribute("href", link.getAttribute("href")?.split("?")[0] ?? "");
    const rules = `.harvest-route {display: none} .harvest-route:target, .harvest-route:has(:target),
      body:not(:has(:target)) > .harvest-route:first-child {display: contents}`;
    page.append(Object.assign(inert.createElement("style"), { textContent: rules }));
  }

  /** The page as it now stands, with nothing in it that runs. */
  function frozen() {
    const [page] = /** @type {Element[]} */ (still(document.documentElement));
    if (routes.size > 1) addRoutes(page);
    const charset = inert.createElement("meta");
    charset.setAttribute("charset", "utf-8");
    page.querySelector("head")?.prepend(charset);
    page.append(...adopted(document));
    return (document.compatMode === "BackCompat" ? "" : "<!doctype html>") + page.outerHTML;
  }

  /** @param {Node} node @returns {Node[]} */
  function still(node) {
    if (!(node instanceof Element)) return [inert.importNode(node)];
    if (node.matches(DEAD)) return [];
    const copy = inert.importNode(node);
    for (const name of copy.getAttributeNames())
      if (/^on/.test(name) && name in copy) copy.removeAttribute(name);
    const href = copy.localName === "a" && copy.getAttribute("href");
    if (href) copy.setAttribute("href", href.replace(/\?((search|highlight|h)=[^&#]*&?)+(?=#|$)/, ""));
    if (node.shadowRoot) copy.append(declared(node.shadowRoot));
    for (const child of [...node.childNodes].flatMap(still)) copy.append(child);
    // Rules that scripts inserted are in no element's text.
    if (node instanceof HTMLStyleElement && !node.textContent?.trim()) copy.textContent = rulesOf(node.sheet);
    return [copy];
  }

  /** A shadow tree as markup, which needs no script to attach it. @param {ShadowRoot} root */
  function declared(root) {
    const template = inert.createElement("template");
    template.setAttribute("shadowrootmode", "open");
    template.content.append(...[...root.childNodes].flatMap(still), ...adopted(root));
    return template;
  }

  /** @param {Document | ShadowRoot} root */
  const adopted = (root) =>
    root.adoptedStyleSheets.map((sheet) =>
      Object.assign(inert.createElement("style"), { textContent: rulesOf(sheet) }),
    );

  /** @param {CSSStyleSheet | null} sheet */
  const rulesOf = (sheet) =>
    [...(sheet?.cssRules ?? [])].map((rule) => rule.cssText.replaceAll("</", "<\\/")).join("\n");

  Object.assign(/** @type {any} */ (window).__harvestProbe, { frozen, keepRoute });
})();
