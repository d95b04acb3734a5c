// Messages between windows. Files have no origin, so the runtime vouches for the pages of its own copy.

import { patchMethod, patchProperty } from "./patch.js";
import { savedUrl } from "./place.js";

// One window can ask another whether it has a frame of some name, but cannot list the names.
const MARK = `harvest ${__harvestKey}`;

/** @type {HTMLIFrameElement | undefined} */
let mark;
/** @type {Set<unknown>} */
const opened = new Set();

/** Lets the pages that this one frames or opens see that it belongs to their copy. */
export function showMark() {
  if (mark?.isConnected || location.protocol !== "file:") return;
  mark = Object.assign(document.createElement("iframe"), { name: MARK });
  mark.style.setProperty("display", "none", "important");
  document.documentElement.append(mark);
}

/** @param {any} other */
function isOwn(other) {
  try {
    return !other || other === window || !!other[MARK];
  } catch {
    return false;
  }
}

/** Any local page can frame or open this one, and must not get what is meant for the site alone. */
export const isAmongOwn = () => location.protocol !== "file:" || [parent, top, opener].every(isOwn);

/** @param {any} source */
const isRelated = (source) => source && (source.top === top || source === opener || opened.has(source));

export function installWindows() {
  if (location.protocol !== "file:") return;
  patchProperty(MessageEvent.prototype, "origin", {
    get: (event, real) =>
      ["null", "file://"].includes(real()) && isRelated(event.source) && isAmongOwn()
        ? savedUrl.origin
        : real(),
  });
  patchMethod(window, "open", (native, _, args) => {
    showMark();
    const popup = native.apply(window, args);
    opened.add(popup);
    return popup;
  });
}
