const $ = (id) => document.getElementById(id);

// Strings among the children become text, never markup.
function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

const counted = (number, one, many = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

// A page opened from disk may not fetch, but it may load a script.
function loadScript(src) {
  return new Promise((resolve, reject) => {
    const script = element("script", { src, onload: resolve, onerror: reject });
    document.head.append(script);
    script.remove();
  });
}

// What a project's state.js tells. A run renews it every second.
async function runState(address) {
  const SECONDS_TO_A_CRASH = 20;
  const [sign, progress] = (await loadScript(`${address}?${Date.now()}`)).target.state;
  const isSilent = Date.now() / 1000 - sign > SECONDS_TO_A_CRASH;
  return { standing: sign === null ? "ended" : isSilent ? "crashed" : "running", sign, progress };
}

// For a page that a run has replaced. Should it have failed to, there must be no endless loop.
function reloadOnce() {
  const justReloaded = history.state?.reloaded > Date.now() - 10_000;
  if (justReloaded) return false;
  history.replaceState({ reloaded: Date.now() }, "");
  location.reload();
  return true;
}

// A URL without its scheme and escapes.
function readable(url) {
  const bare = url.replace(/^https?:\/\//, "");
  try {
    return decodeURI(bare).replace(/[\u202a-\u202e\u2066-\u2069]/g, encodeURI);
  } catch {
    return bare;
  }
}

// Commands name the folder that this page lies in, and that may have moved since the page was written.
if (location.protocol === "file:") {
  const path = decodeURIComponent(location.pathname).replace(/\/[^/]*$/, "");
  const onWindows = /^\/[a-z]:/i.test(path) || location.host;
  const folder = location.host ? `//${location.host}${path}` : onWindows ? path.slice(1) : path;
  const inQuotes = onWindows ? `"${folder}"` : `'${folder.replaceAll("'", `'"'"'`)}'`;
  for (const place of document.querySelectorAll("code .folder")) {
    place.textContent = /^[\w/:.-]+$/.test(folder) ? folder : inQuotes;
  }
}
