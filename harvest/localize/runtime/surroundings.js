// The rest of what a page knows of its origin, and lacks on disk.

import { patchMethod, patchProperty } from "./patch.js";
import { baseUrl, currentUrl, savedUrl } from "./place.js";

const JAR = `harvest-cookies ${savedUrl.host}`;

/** @returns {Record<string, string>} */
function readJar() {
  try {
    return JSON.parse(localStorage.getItem(JAR) ?? "{}");
  } catch {
    return {}; // storage is switched off
  }
}

/** @param {string} cookie */
function keepCookie(cookie) {
  const [pair] = cookie.split(";");
  const name = pair.split("=")[0].trim();
  const expires = /;\s*expires=([^;]*)/i.exec(cookie)?.[1];
  const jar = readJar();
  if (/;\s*max-age=(0|-)/i.test(cookie) || (expires && Date.parse(expires) < Date.now())) delete jar[name];
  else jar[name] = pair.trim();
  try {
    localStorage.setItem(JAR, JSON.stringify(jar));
  } catch {
    // Setting a cookie never throws.
  }
}

/** None ever starts, but a page may wait for these answers before it does anything else. */
function installServiceWorkers() {
  const container = globalThis.ServiceWorkerContainer?.prototype;
  patchMethod(container, "getRegistration", async () => {});
  patchMethod(container, "getRegistrations", async () => []);
  patchMethod(container, "register", async () =>
    Object.assign(new EventTarget(), { update: async () => {}, unregister: async () => true }),
  );
}

export function installSurroundings() {
  /** @param {() => string} disguise @returns {(self: unknown, real: () => string) => string} */
  const ofThisPage = (disguise) => (_, real) => (real() === location.href ? disguise() : real());
  patchProperty(Document.prototype, "URL", { get: ofThisPage(currentUrl) });
  patchProperty(Document.prototype, "documentURI", { get: ofThisPage(currentUrl) });
  patchProperty(Node.prototype, "baseURI", { get: ofThisPage(baseUrl) });
  patchProperty(window, "origin", { get: () => savedUrl.origin });
  patchMethod(Navigator.prototype, "sendBeacon", () => true);
  installServiceWorkers();
  if (location.protocol === "file:") {
    patchProperty(Document.prototype, "cookie", {
      get: () => Object.values(readJar()).join("; "),
      set: (_, cookie) => keepCookie(String(cookie)),
    });
  }
}
