// Runs before a page's own scripts, in the browser that harvest drives.

(() => {
  const SHORT_TIMER_MS = 1000;
  const MOST_SCREENS = 12;
  const later = setTimeout.bind(window);
  const cancel = clearTimeout.bind(window);
  const scope = /** @type {any} */ (window);
  const entries = scope.navigation;
  /** @type {string[]} */
  const workers = [];
  /** @type {string[]} */
  const blocking = [];
  /** @type {Set<unknown>} */
  const timers = new Set();
  let inTimer = false;

  // These would go around harvest's connector.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) delete scope[name];

  scope.Worker = new Proxy(Worker, {
    construct(native, args, subclass) {
      workers.push(new URL(args[0], document.baseURI).href);
      return Reflect.construct(native, args, subclass);
    },
  });
  XMLHttpRequest.prototype.open = new Proxy(XMLHttpRequest.prototype.open, {
    apply(native, xhr, args) {
      if (args.length > 2 && !args[2]) blocking.push(new URL(args[1], document.baseURI).href);
      return Reflect.apply(native, xhr, args);
    },
  });

  // A short timer may be about to load something. One set by another is a loop that never ends.
  scope.setTimeout = (/** @type {any} */ task, delay = 0, /** @type {unknown[]} */ ...args) => {
    if (typeof task !== "function") return later(task, delay);
    const timer = later(() => {
      timers.delete(timer);
      inTimer = true;
      try {
        task.apply(window, args);
      } finally {
        inTimer = false;
      }
    }, delay);
    if (!inTimer && delay <= SHORT_TIMER_MS) timers.add(timer);
    return timer;
  };
  scope.clearTimeout = (/** @type {number} */ timer) => {
    timers.delete(timer);
    cancel(timer);
  };

  const frame = () => new Promise((done) => requestAnimationFrame(() => later(done)));

  /** Shows the whole page to whatever loads things as they come into view. */
  async function scroll() {
    const height = document.documentElement.scrollHeight;
    const step = Math.max(innerHeight, height / MOST_SCREENS);
    for (let top = step; top < height + step && height > innerHeight; top += step) {
      scrollTo({ top, behavior: "instant" });
      await frame();
    }
  }

  // Long pages are crossed in leaps, so each observer is made to see that far ahead.
  scope.IntersectionObserver = new Proxy(IntersectionObserver, {
    construct: (native, [callback, options], subclass) =>
      Reflect.construct(native, [callback, { ...options, rootMargin: "1000000px 0px" }], subclass),
  });

  /** Changes whenever the page does; null while something is due. */
  async function state() {
    await frame();
    const size = document.body?.textContent?.length;
    return timers.size ? null : `${document.getElementsByTagName("*").length} ${size}`;
  }

  /** @param {string} selector @param {string} name */
  const addresses = (selector, name) =>
    roots(document).flatMap((root) =>
      [...root.querySelectorAll(selector)].map((element) => element.getAttribute(name) ?? ""),
    );

  /** @param {Document | ShadowRoot} root @returns {(Document | ShadowRoot)[]} */
  const roots = (root) => [
    root,
    ...[...root.querySelectorAll("*")].flatMap(({ shadowRoot }) => (shadowRoot ? roots(shadowRoot) : [])),
  ];

  function findings() {
    return {
      base: document.baseURI,
      // biome-ignore lint/performance/useDomNodeTextContent: only what a reader sees counts
      text: document.body?.innerText ?? "",
      links: addresses("a[href], area[href]", "href"),
      images: addresses("img[src]", "src"),
      hints: addresses("link[href]:is([rel~=prefetch], [rel~=preload])", "href"),
      workers,
      blocking,
    };
  }

  const DEAD = `script, noscript, meta[charset], meta[http-equiv="content-type" i],
    link:is([rel~=modulepreload], [rel~=prefetch], [rel~=preload]:not([as=style]))`;
  // In a document without a window, a copy loads nothing and runs no constructor.
  const inert = document.implementation.createHTMLDocument();

  /** The page as it now stands, with nothing in it that runs. */
  function frozen() {
    const [page] = /** @type {Element[]} */ (still(document.documentElement));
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

  let clickedAt = 0;

  /** Returns whether the page's own scripts took the click. If not, it leads nowhere. @param {string} url */
  function click(url) {
    const link = [...document.links].find((link) => link.href.split("#")[0] === url && !link.download);
    let taken = false;
    /** @param {Event} event */
    const last = (event) => {
      taken = event.defaultPrevented;
      event.preventDefault();
    };
    clickedAt = entries.currentEntry.index;
    addEventListener("click", last);
    link?.click();
    removeEventListener("click", last);
    return taken;
  }

  /** Undoes the last click, if that added to the history. */
  function goBack() {
    const steps = entries.currentEntry.index - clickedAt;
    if (steps > 0) history.go(-steps);
    return steps > 0;
  }

  async function forget() {
    localStorage.clear();
    sessionStorage.clear();
    window.name = "";
    for (const { name } of await indexedDB.databases()) indexedDB.deleteDatabase(name ?? "");
    for (const name of (await window.caches?.keys()) ?? []) await caches.delete(name);
  }

  Object.defineProperty(window, "__harvestProbe", {
    value: { scroll, state, findings, frozen, click, goBack, forget },
  });
})();
