// The runtime's entry: the first script of each saved page whose own scripts need help on disk.

import { listAds } from "./ads.js";
import { installElements } from "./elements.js";
import { installForms } from "./forms.js";
import { installLinks } from "./links.js";
import { loadAllNow, resume } from "./loader.js";
import { locationFilters } from "./location.js";
import { installMarkup } from "./markup.js";
import { installLateModules, moduleCalls } from "./modules.js";
import { go, installNavigation } from "./navigation.js";
import { installNetwork } from "./network.js";
import { handOverPage, isBeingRead } from "./pages.js";
import { bootTag, currentUrl } from "./place.js";
import { addContent, lackingFiles, pageSource } from "./sidecars.js";
import { installStorage } from "./storage.js";
import { installSurroundings } from "./surroundings.js";
import { addRows, openTable } from "./table.js";
import { installWindows, isAmongOwn } from "./windows.js";
import { installWorkers } from "./workers.js";

/** @param {Table} table @param {string} workerRuntime */
export function start(table, workerRuntime) {
  if (isBeingRead()) return handOverPage();
  bootTag.remove();
  const calls = {
    ...locationFilters(currentUrl, go, isAmongOwn),
    ...moduleCalls,
    addContent,
    addRows,
    resume,
  };
  Object.defineProperty(window, "__harvest", { value: calls });
  openTable(table);
  listAds(table.ads);
  installStorage(table.private);
  installSurroundings();
  installWindows();
  installNetwork(pageSource);
  installElements();
  installMarkup();
  installLinks();
  installForms();
  installLateModules();
  installWorkers(workerRuntime, table.workers);
  installNavigation();
  // A script may add a banner that the markup gives no sign of.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(table.hidden);
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  // A synchronous request cannot wait for its side-car.
  const blocking = bootTag.dataset.blocking?.split(" ") ?? [];
  loadAllNow(
    () => blocking.flatMap(lackingFiles),
    () => {},
  );
}
