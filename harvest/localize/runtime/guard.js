// The first script of every saved page that has any. A form goes online only if the reader sends it.
// No policy can make that distinction. Lines are joined when this is put into a page.

((tag) => {
  // The policy stays in force, and the page's scripts meet only the elements that it wrote.
  tag?.previousElementSibling?.remove();
  tag?.remove();
  /** @param {any} view */
  const guard = (view) => {
    /** @type {any[]} */
    let used = [];
    /** @param {string} type @param {(event: any) => unknown} listener */
    const on = (type, listener) => view.addEventListener(type, listener, true);
    /** @param {HTMLFormElement} form @param {Element} [button] */
    const allowed = (form, button) => {
      /** @param {string} name */
      const read = (name) =>
        (button?.attributes.getNamedItem(`form${name}`) ?? form.attributes.getNamedItem(name))?.value ?? "";
      const local = !/post/i.test(read("method")) && !/^\s*(https?:|\/)/i.test(read("action"));
      const byReader = used.some((node) => node === form || node.form === form);
      return local || (byReader && view.navigator.userActivation?.isActive !== false);
    };
    for (const type of ["pointerdown", "click", "keydown"]) {
      on(type, (event) => {
        if (event.isTrusted) used = event.composedPath();
      });
    }
    on("submit", (event) => allowed(event.target, event.submitter) || event.preventDefault());
    const forms = view.HTMLFormElement.prototype;
    const submit = forms.submit;
    forms.submit = function () {
      if (allowed(this)) submit.call(this);
    };
    // An empty frame has functions of its own, which a script could borrow.
    /** @param {any} event */
    const loaded = ({ target }) =>
      target.contentDocument?.URL === "about:blank" && guard(target.contentWindow);
    view.document.addEventListener("load", loaded, true);
  };
  guard(window);
})(document.currentScript);
