// Ad and tracking hosts, which a saved page does not call unless the project keeps them.

/** Loads without a request, as any kind of resource. */
export const NOTHING = "data:,";

/** Each is a host, perhaps with a port and the start of a path. @type {string[]} */
let entries = [];

/** @param {string[]} listed */
export function listAds(listed) {
  entries = listed;
}

/** @param {string} url */
export function isAd(url) {
  const { host, hostname, pathname, search } = new URL(url);
  return entries.some((entry) => {
    const [listed] = entry.split("/", 1);
    const covered = [host, hostname].some((name) => `.${name}`.endsWith(`.${listed}`));
    return covered && (pathname + search).startsWith(entry.slice(listed.length));
  });
}
