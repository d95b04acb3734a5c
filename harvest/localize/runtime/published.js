// The one script of a published site. The server that answered its search box is gone.

import { searchedFor } from "./search_box.js";

const search = new URL("search.html", /** @type {HTMLScriptElement} */ (document.currentScript).src);

addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const action = new URL(form.attributes.getNamedItem("action")?.value ?? "", document.baseURI);
  // A static page's scripts can answer for typed words, as a manual's search does.
  const isAnswered = action.origin !== location.origin || /\.html?$/.test(action.pathname);
  const words = event.defaultPrevented || isAnswered ? null : searchedFor(form, action.href);
  if (words === null) return;
  event.preventDefault();
  location.assign(`${search}#${new URLSearchParams({ q: words })}`);
});
