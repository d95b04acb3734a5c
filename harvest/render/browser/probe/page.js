// Runs before a page's own scripts, in the browser that harvest drives.

(() => {
  const SHORT_TIMER_MS = 1000;
  const WORKER_MS = 8000;
  const HURRIED_MS = 10;
  const MOST_SELECTORS = 2000;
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
  /** Workers that owe a message and modules being compiled, and until when to wait for each. */
  const starting = new Map();
  const lastWait = new WeakMap();
  const passingLinks = new Set();
  const drawn = new Set();
  const sought = new Set();
  let inTimer = false;
  let wasEarly = false; // the running timer; a debouncer then looks at the clock, and sets another
  let byProbe = false;
  let hurried = false;
  let activity = 0;

  /** @param {any} owner @param {string} name @param {(self: any, args: any[], result: any) => unknown} note */
  function after(owner, name, note) {
    if (!owner?.[name]) return;
    owner[name] = new Proxy(owner[name], {
      apply(native, self, args) {
        const result = Reflect.apply(native, self, args);
        note(self, args, result);
        return result;
      },
    });
  }

  /** The probe's own searches are not noted. @template T @param {() => T} search */
  function quietly(search) {
    byProbe = true;
    try {
      return search();
    } finally {
      byProbe = false;
    }
  }

  // These would go around harvest's connector.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) delete scope[name];

  scope.Worker = new Proxy(Worker, {
    construct(native, args, subclass) {
      workers.push(new URL(args[0], document.baseURI).href);
      const worker = Reflect.construct(native, args, subclass);
      starting.set(worker, performance.now() + SHORT_TIMER_MS);
      lastWait.set(worker, performance.now() + WORKER_MS);
      for (const type of ["message", "error"]) {
        worker.addEventListener(type, () => {
          starting.delete(worker);
          activity++;
        });
      }
      return worker;
    },
  });
  after(Worker.prototype, "postMessage", (worker) => {
    // A worker that has spoken before may not be meant to answer.
    const patience = starting.has(worker) ? WORKER_MS : SHORT_TIMER_MS;
    starting.set(worker, Math.min(performance.now() + patience, lastWait.get(worker)));
  });
  for (const name of ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]) {
    after(WebAssembly, name, (_, __, work) => {
      starting.set(work, performance.now() + WORKER_MS);
      const done = () => starting.delete(work);
      work.then(done, done);
    });
  }

  // harvest hears of a request a moment after it is made, and must not find the page still meanwhile.
  /** @param {unknown} request @param {(done: () => void) => void} whenDone */
  function expect(request, whenDone) {
    const done = () => timers.delete(request);
    timers.add(request);
    later(done, SHORT_TIMER_MS);
    whenDone(done);
  }
  after(window, "fetch", (_, __, reply) => expect(reply, (done) => reply.then(done, done)));
  after(
    XMLHttpRequest.prototype,
    "send",
    (xhr) => xhr.readyState < 4 && expect(xhr, (done) => xhr.addEventListener("loadend", done)),
  );

  // From disk, a picture's pixels can be read only if it has a side-car.
  /** @param {unknown} _ @param {unknown[]} args */
  const noteDrawn = (_, args) =>
    args.map((one) => one instanceof HTMLImageElement && drawn.add(one.currentSrc));
  for (const context of [scope.WebGLRenderingContext, scope.WebGL2RenderingContext]) {
    for (const name of ["texImage2D", "texSubImage2D", "texImage3D"])
      after(context?.prototype, name, noteDrawn);
  }
  after(window, "createImageBitmap", noteDrawn);
  for (const { prototype } of [CanvasRenderingContext2D, OffscreenCanvasRenderingContext2D]) {
    for (const name of ["drawImage", "createPattern"]) after(prototype, name, noteDrawn);
  }

  // What scripts look for tells which other pages may wake them.
  const PREFIXES = {
    querySelector: "",
    querySelectorAll: "",
    closest: "",
    getElementsByClassName: ".",
    getElementById: "#",
  };
  for (const { prototype } of [Document, Element]) {
    for (const [name, prefix] of Object.entries(PREFIXES))
      after(prototype, name, (_, [selector]) => byProbe || sought.add(prefix + selector));
  }
  XMLHttpRequest.prototype.open = new Proxy(XMLHttpRequest.prototype.open, {
    apply(native, xhr, args) {
      if (args.length > 2 && !args[2]) blocking.push(new URL(args[1], document.baseURI).href);
      return Reflect.apply(native, xhr, args);
    },
  });

  // A short timer may be about to load something. One set by another is a loop that never ends.
  scope.setTimeout = (/** @type {any} */ task, delay = 0, /** @type {unknown[]} */ ...args) => {
    if (typeof task !== "function") return later(task, delay);
    const awaited = (!inTimer || wasEarly) && delay <= SHORT_TIMER_MS;
    const early = awaited && hurried && !inTimer && delay > HURRIED_MS;
    const run = () => {
      timers.delete(timer);
      [inTimer, wasEarly] = [true, early];
      try {
        task.apply(window, args);
      } finally {
        inTimer = wasEarly = false;
      }
    };
    const timer = later(run, early ? HURRIED_MS : delay);
    if (awaited) timers.add(timer);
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

  const isStarting = () => [...starting.values()].some((end) => end > performance.now());

  /** Changes whenever the page does; null while a timer or a reply is due, and false while something is starting. */
  async function state() {
    await frame();
    const size = document.body?.textContent?.length;
    if (isStarting()) return false;
    return timers.size ? null : `${document.getElementsByTagName("*").length} ${size} ${activity}`;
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

  /** @param {boolean} withText */
  const findings = (withText) =>
    quietly(() => ({
      base: document.baseURI,
      // biome-ignore lint/performance/useDomNodeTextContent: only what a reader sees counts
      text: (withText && document.body?.innerText) || "",
      links: [...addresses("a[href], area[href]", "href"), ...passingLinks],
      images: addresses("img[src]", "src"),
      hints: addresses("link[href]:is([rel~=prefetch], [rel~=preload])", "href"),
      drawn: [...drawn],
      sought: [...(scope.MathJax ? ["\\"] : []), ...sought].slice(0, MOST_SELECTORS),
      workers,
      blocking,
    }));

  let clickedAt = 0;

  function markHistory() {
    clickedAt = entries.currentEntry?.index;
  }

  /** Returns whether the page's own scripts took the click. If not, it leads nowhere. @param {string} url */
  function click(url) {
    const link = [...document.links].find((link) => link.href.split("#")[0] === url && !link.download);
    let taken = false;
    /** @param {Event} event */
    const last = (event) => {
      taken = event.defaultPrevented;
      event.preventDefault();
    };
    markHistory();
    addEventListener("click", last);
    link?.click();
    removeEventListener("click", last);
    return taken;
  }

  /** Undoes the last click, if that added to the history. */
  function goBack() {
    const steps = entries.currentEntry?.index - clickedAt;
    if (steps > 0) history.go(-steps);
    return steps > 0;
  }

  /** A control's delays, such as the pause after typing, are not waited out. */
  function hurry() {
    hurried = true;
  }

  const isDue = () => timers.size > 0 || isStarting();

  async function forget() {
    localStorage.clear();
    sessionStorage.clear();
    window.name = "";
    for (const { name } of await indexedDB.databases()) indexedDB.deleteDatabase(name ?? "");
    for (const name of (await window.caches?.keys()) ?? []) await caches.delete(name);
  }

  Object.defineProperty(window, "__harvestProbe", {
    value: {
      scroll,
      state,
      findings,
      click,
      goBack,
      markHistory,
      forget,
      hurry,
      isDue,
      frame,
      roots,
      quietly,
      after,
      passingLinks,
    },
  });
})();
