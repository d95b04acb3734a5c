// The probe's part that finds a page's controls, and uses them as a reader would.

(() => {
  const scope = /** @type {any} */ (window);
  const probe = scope.__harvestProbe;
  const MOST_STYLED = 3000; // on a larger page, the shape of the cursor is not asked for
  const MOST_DESCENDANTS = 30; // an element with more listens on their behalf
  const KEYS = { ArrowRight: 39, ArrowDown: 40 };
  const PRESSABLE = `button, summary, select, input, a[href="#"], a[href^="javascript:"], [onclick],
    [role=button], [role=tab], [role=menuitem], [role=option], [role=treeitem], [aria-expanded], [aria-controls],
    [data-toggle], [data-bs-toggle], [data-lightbox], [data-fancybox], [hx-get], a[href^="#"]:has(img),
    a:is([href$=".jpg" i], [href$=".jpeg" i], [href$=".png" i], [href$=".webp" i])`;
  // Markup which says that a control only shows something.
  const SHOWING = `summary, [role=tab], [role=treeitem], [aria-expanded], [aria-haspopup], [data-toggle],
    [data-bs-toggle], [data-lightbox], [data-fancybox], [rel~=next], a:has(> img)[href*="."]`;
  const SHOWING_WORDS =
    /\b(more|next|prev(ious)?|older|tab|thumb(nail)?|gallery|lightbox|slide|expand|zoom|search)\b/i;
  const ACTING = `[data-method]:not([data-method=get i]), [data-turbo-method], [data-confirm], [data-turbo-confirm],
    [hx-confirm], [hx-post], [hx-put], [hx-patch], [hx-delete], [onclick*="confirm("], form[method=post i],
    [class*=danger], [download], :disabled, [contenteditable=true]`;
  const STEPPED = ["choose", "slide"]; // each use takes the next value
  const SEARCH = /search|query|filter|find|such|recherch|busca|^q\b/i;

  /** @type {WeakMap<object, Set<string>>} */
  const listeners = new WeakMap();
  const heard = new Set();
  probe.after(
    EventTarget.prototype,
    "addEventListener",
    (/** @type {any} */ target, /** @type {any} */ [type]) => {
      heard.add(type);
      if (target instanceof Element) listeners.set(target, (listeners.get(target) ?? new Set()).add(type));
    },
  );

  /** @param {any} element @param {string[]} types */
  const listens = (element, ...types) =>
    types.some((type) => element[`on${type}`] || listeners.get(element)?.has(type));

  /** @type {{element: any, action: string, uses: number}[]} */
  const known = [];
  const met = new WeakSet();
  /** Where the controls would have led. @type {Set<string>} */
  const destinations = new Set();
  /** @type {number | null} */
  let checksum = null;

  /** @param {any} element @param {boolean} styled */
  function actionFor(element, styled) {
    if (element.matches("html, body, label, option, textarea")) return "";
    if (element.matches("select")) return "choose";
    if (element.matches("input[type=range]")) return "slide";
    if (element.matches("input:not([type=button], [type=radio], [type=checkbox])")) {
      const searches = element.type === "search" || SEARCH.test(describe(element)) || !element.form;
      return searches && ["text", "search"].includes(element.type) ? "type" : "";
    }
    if (element.matches(PRESSABLE)) return "click";
    if (
      !listeners.has(element) &&
      !element.onclick &&
      !element.onmouseover &&
      !element.onmouseenter &&
      !styled
    )
      return "";
    if (element.getElementsByTagName("*").length > MOST_DESCENDANTS) return "";
    if (listens(element, "click", "mousedown", "pointerdown")) return "click";
    if (listens(element, "dblclick")) return "dblclick";
    if (listens(element, "mouseenter", "mouseover", "pointerenter", "pointerover")) return "hover";
    const points = (/** @type {Element} */ one) => /pointer|zoom-in/.test(getComputedStyle(one).cursor);
    return styled &&
      !element.closest("a[href], label") &&
      points(element) &&
      !points(element.parentElement ?? element)
      ? "click"
      : "";
  }

  /** @param {Element} element */
  const describe = (element) =>
    ["name", "id", "class", "aria-label", "title", "placeholder"]
      .map((name) => element.getAttribute(name) ?? "")
      .join(" ");

  /** @param {any} element @param {string} action */
  function register(element, action) {
    const data = element
      .getAttributeNames()
      .filter((/** @type {string} */ name) => /^(data-|on)(?!harvest)/.test(name));
    const values = ["href", "src", ...data].map((name) => element.getAttribute(name) ?? "");
    const label = STEPPED.includes(action)
      ? ""
      : element.textContent.trim().slice(0, 60) || element.value || "";
    const words = `${label} ${describe(element)}`;
    return {
      id: known.push({ element, action, uses: 0 }) - 1,
      action,
      kind: [action, element.localName, element.classList[0], element.role, ...data].join(" "),
      name: `${label} ${element.id} ${values.join(" ")}`.slice(0, 300),
      labels: [label, element.ariaLabel, element.title, element.id, ...element.classList]
        .filter(Boolean)
        .map(String),
      url: typeof element.href === "string" ? element.href : "",
      shows:
        ["hover", "key"].includes(action) ||
        (action === "type"
          ? element.type === "search" || SEARCH.test(words)
          : element.matches(SHOWING) || SHOWING_WORDS.test(words)),
    };
  }

  /** Those that have come into sight since the last call. */
  function controls() {
    const all = probe
      .roots(document)
      .flatMap((/** @type {ParentNode} */ root) => [...root.querySelectorAll("*")]);
    /** @type {object[]} */
    const found = known.length ? [] : begin();
    for (const element of all) {
      const action = met.has(element) ? "" : actionFor(element, all.length <= MOST_STYLED);
      // A widget often hides the select that it stands for.
      if (!action || !(action === "choose" || element.checkVisibility({ visibilityProperty: true })))
        continue;
      met.add(element);
      if (!element.closest(ACTING)) found.push(register(element, action));
    }
    return found;
  }

  /** From here on the page stays where it is. Returns the keys, if any script listens for them. */
  function begin() {
    probe.hurry();
    known.push({ element: null, action: "", uses: 0 });
    const watching = { subtree: true, childList: true, attributes: true, characterData: true };
    new MutationObserver(noteChanges).observe(document, watching);
    scope.navigation.addEventListener("navigate", (/** @type {any} */ event) => {
      if (!event.formData) destinations.add(event.destination.url);
      if (!event.destination.sameDocument && event.cancelable) event.preventDefault();
    });
    for (const name of ["back", "forward"]) scope.history[name] = () => {};
    scope.open = (/** @type {string} */ url) => void destinations.add(String(url));
    const listening = heard.has("keydown") || heard.has("keyup") || document.onkeydown || scope.onkeydown;
    return Object.keys(listening ? KEYS : {}).map((key) => {
      const id = known.push({ element: key, action: "key", uses: 0 }) - 1;
      return { id, action: "key", kind: key, name: location.pathname, labels: [], url: "", shows: true };
    });
  }

  /** @param {EventTarget} target @param {any} kind @param {string} types @param {object} [more] */
  function fire(target, kind, types, more) {
    for (const type of types.split(" ")) {
      const bubbles = !/enter|^focus$/.test(type);
      target.dispatchEvent(
        new kind(type, { bubbles, cancelable: true, composed: true, view: window, ...more }),
      );
    }
  }

  /** @param {Element} element @param {string} types */
  function point(element, types) {
    const { x, y, width, height } = element.getBoundingClientRect();
    const at = {
      clientX: x + width / 2,
      clientY: y + height / 2,
      detail: 1,
      pointerType: "mouse",
      isPrimary: true,
    };
    fire(element, PointerEvent, types, at);
  }

  const HOVER = "pointerover pointerenter mouseover mouseenter mousemove";
  const setValue = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value")?.set;
  /** @type {Record<string, (element: any, word: string) => void>} */
  const ACTIONS = {
    hover: (element) => point(element, HOVER),
    click: (element) => point(element, `${HOVER} pointerdown mousedown pointerup mouseup click`),
    dblclick: (element) => point(element, `${HOVER} dblclick`),
    slide(element) {
      const before = element.value;
      if (element.step !== "any") element.stepUp();
      if (element.value === before) setValue?.call(element, element.min || "0");
      fire(element, Event, "input change");
    },
    key(/** @type {keyof typeof KEYS} */ key) {
      fire(document.body, KeyboardEvent, "keydown keyup", {
        key,
        code: key,
        keyCode: KEYS[key],
        which: KEYS[key],
      });
    },
    choose(element) {
      element.selectedIndex = (element.selectedIndex + 1) % element.length;
      fire(element, Event, "input change");
    },
    type(element, word) {
      element.focus();
      fire(element, FocusEvent, "focus focusin");
      fire(element, KeyboardEvent, "keydown", { key: word.at(-1) });
      setValue?.call(element, word);
      fire(element, InputEvent, "input");
      fire(element, KeyboardEvent, "keyup", { key: word.at(-1) });
      element.blur();
    },
  };

  /** How many uses it takes to have seen them all. @param {any} element */
  const valuesOf = (element) =>
    element.options ? element.length - 1 : ((element.max || 100) - element.min) / (element.step || 1) + 1;

  /** @param {[number, string]} _ which control, and what to type */
  async function use([id, word]) {
    const control = known[id];
    const { element, action } = control;
    const [before, path] = [appearance(), location.pathname];
    const usable = action === "key" || element.isConnected;
    probe.markHistory();
    if (usable) ACTIONS[action](element, word);
    const due = probe.isDue();
    await probe.frame();
    return {
      before,
      after: appearance(),
      due: due || probe.isDue(),
      more: usable && STEPPED.includes(action) && ++control.uses < valuesOf(element),
      routed: location.pathname !== path,
    };
  }

  /** The same for the same markup, so that a control which only toggles is not used on and on. */
  function appearance() {
    if (checksum !== null) return checksum;
    const markup = document.body.innerHTML.replace(/ (class|style)=""/g, "");
    let sum = 0;
    for (let at = 0; at < markup.length; at++) sum = (Math.imul(sum, 31) + markup.charCodeAt(at)) | 0;
    checksum = sum;
    return sum;
  }

  /** Links that a control shows may be gone again before harvest looks. @param {MutationRecord[]} records */
  function noteChanges(records) {
    checksum = null;
    for (const node of records.flatMap((record) => [...record.addedNodes])) {
      if (!(node instanceof Element)) continue;
      for (const link of [node, ...node.getElementsByTagName("a")])
        if (link instanceof HTMLAnchorElement) probe.passingLinks.add(link.getAttribute("href") ?? "");
    }
  }

  /** rustdoc's index is a tree of files whose format only its own script knows. That is made to read all. */
  async function readIndex() {
    /** @type {any} */
    let calls;
    /** @param {string} name @param {(error: unknown) => void} onerror */
    const load = (name, onerror) =>
      document.head.append(
        Object.assign(document.createElement("script"), {
          onerror,
          src: `${scope.rootPath}search.index/${name}.js`,
        }),
      );
    const index = await scope.Stringdex.loadDatabase({
      loadRoot(/** @type {any} */ given) {
        calls = Object.assign(scope, given);
        calls.rr_(scope.searchIndex);
      },
      loadTreeByHash: (/** @type {string} */ hash) => load(hash, (error) => calls.err_rn_(hash, error)),
      loadDataByNameAndHash: (/** @type {string} */ name, /** @type {string} */ hash) =>
        load(`${name}/${hash}`, (error) => calls.err_rd_(hash, error)),
    });
    for await (const _ of (await index.getData("normalizedName").search("")).substringMatches());
  }

  Object.assign(probe, {
    controls: () => probe.quietly(controls),
    isThere: (/** @type {number} */ id) => known[id].action === "key" || known[id].element.isConnected,
    use,
    appearance,
    readIndex: () => scope.searchIndex && scope.Stringdex && !!readIndex().catch(() => {}),
    destinations: () => [...destinations],
  });
})();
