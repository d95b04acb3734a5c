const PAUSE = 500; // milliseconds between two looks

// Shows each run's progress. When anything else has changed, the `parts` of the page are fetched anew.
function keepLive(parts, afterwards = () => {}) {
  const status = document.querySelector("meta[name=status]");

  async function get(address) {
    const reply = await fetch(address);
    if (!reply.ok) throw new Error(reply.statusText);
    return reply;
  }

  async function renew() {
    const reply = await get(location.href);
    if (reply.redirected) return location.assign(reply.url); // the project is gone
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    for (const part of parts) {
      const [shown, due] = [document, fresh].map((page) => page.querySelector(part));
      if (shown.innerHTML !== due.innerHTML) keepingPlace(shown, () => shown.replaceChildren(...due.childNodes));
    }
    status.dataset.stamp = fresh.querySelector("meta[name=status]").dataset.stamp;
    afterwards();
  }

  async function look() {
    const { stamp, progress } = await (await get(status.content)).json();
    if (String(stamp) !== status.dataset.stamp) await renew();
    for (const place of document.querySelectorAll("[data-progress]")) {
      if (Object.hasOwn(progress, place.dataset.progress)) place.innerHTML = progress[place.dataset.progress];
    }
  }

  async function loop() {
    if (!document.hidden) $("unreachable").hidden = await look().then(() => true, () => false);
    setTimeout(loop, PAUSE);
  }
  setTimeout(loop, PAUSE);
}

// Another project's run must not close what the reader has opened, or take the keyboard's focus.
function keepingPlace(part, change) {
  const key = (node) => `${node.closest("[data-name]")?.dataset.name} ${node.textContent}`;
  const opened = new Set([...part.querySelectorAll("details[open]")].map(key));
  const focused = part.contains(document.activeElement) && key(document.activeElement);
  change();
  for (const details of part.querySelectorAll("details")) details.open = opened.has(key(details));
  [...part.querySelectorAll("a, button, summary")].find((node) => key(node) === focused)?.focus({ preventScroll: true });
}
