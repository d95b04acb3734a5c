// The engine's host in the page. The engine is in harvest/search/.
const PAGE = 20;
const MOST_FOLDERS = 60;
const fields = $("form").elements;
const [arrivals, pieces] = [new Map(), new Map()];
self.__harvestKey = KEY;
history.scrollRestoration = "manual";

// Each piece of the index calls this.
function piece(name, packed) {
  arrivals.set(name, packed);
}

function read(name) {
  if (!pieces.has(name)) pieces.set(name, unpack(name));
  return pieces.get(name);
}

async function unpack(name) {
  await loadScript(`${INDEX}/${name}.js`);
  const { writable, readable } = new DecompressionStream("deflate");
  const [writer, reader, decoder] = [writable.getWriter(), readable.getReader(), new TextDecoder()];
  // A fault shows in the reader too.
  Promise.all([writer.write(bytesOf(arrivals.get(name))), writer.close()]).catch(() => {});
  arrivals.delete(name);
  let text = "";
  for (let part; (part = (await reader.read()).value); ) text += decoder.decode(part, { stream: true });
  return JSON.parse(text);
}

function bytesOf(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  const packed = atob(base64);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = packed.charCodeAt(at);
  return bytes;
}

const opened = openIndex().catch(() => ({ segments: [], types: [], size: 0, behind: true }));
let [latest, typing] = [0, null];

function item(result) {
  // In a published site, `file` is the page's address there.
  const place = (file) => (file.startsWith("/") ? file : SITE + file.split("/").map(encodeURIComponent).join("/"));
  const address = result.file ? place(result.file) : /^https?:/.test(result.url) && result.url;
  const link = element("a", address ? { href: address + (result.fragment && `#${result.fragment}`) } : {}, result.title);
  const notes = [counted(result.matches, "match", "matches"), result.page && `page ${result.page}`, result.removed && "since removed from the site"];
  return element(
    "li",
    {},
    element("h2", { dir: "auto" }, link),
    element("p", { className: "where" }, element("span", {}, readable(result.url)), ...notes.filter(Boolean).map((note) => element("b", {}, note))),
    element("p", { className: "snippet", dir: "auto" }, ...result.snippet.map((text, at) => (at % 2 ? element("mark", {}, text) : text))),
  );
}

function summary(index, text, { matches, suggestion }) {
  if (!index.size) return [];
  if (!text) return [`${counted(index.size, "file")} to search. Use "a phrase", this OR that, and -word to leave out.`];
  const results = counted(matches.length, "result");
  if (suggestion) {
    const link = element("a", { href: `#${asked({ q: suggestion })}` }, suggestion);
    return [`Nothing matches “${text}”. Did you mean `, link, `? It has ${results}:`];
  }
  return [matches.length ? results : `${results}. Try fewer or other words${fields.type.value || fields.in.value ? ", or any type and folder" : ""}.`];
}

const asked = (changes) => new URLSearchParams({ ...Object.fromEntries(new FormData($("form"))), ...changes });

async function answer(first = PAGE) {
  const turn = ++latest;
  const index = await opened;
  const text = fields.q.value.trim();
  const narrowed = { type: [fields.type.value].filter(Boolean), in: [fields.in.value].filter(Boolean) };
  const found = await findOrSuggest(index, text, fields.exact.checked, narrowed);
  // Each call shows a given stretch, so a double click shows it once.
  const show = async (from, to) => {
    const results = await Promise.all(found.matches.slice(from, to).map(resultOf));
    if (turn !== latest || (from && $("results").children.length !== from)) return;
    if (!from) $("results").replaceChildren();
    $("results").append(...results.map(item));
    $("count").replaceChildren(...summary(index, text, found));
    $("more").hidden = to >= found.matches.length;
    $("more").onclick = (event) => event.detail > 1 || show(to, to + PAGE).catch(lost);
    if (from) $("results").children[from].querySelector("a").focus({ preventScroll: true });
  };
  await show(0, first);
}

function lost() {
  $("count").textContent = "A piece of the index is missing. Reload this page.";
  $("behind").hidden = false;
}

function ask() {
  clearTimeout(typing);
  // In the fragment, so that Back from a result comes back to the same results.
  history.replaceState(null, "", `#${asked()}`);
  answer().catch(lost);
}

function remember(event) {
  const items = [...$("results").children];
  const focus = items.findIndex((one) => one.contains(event.type === "click" ? event.target : document.activeElement));
  history.replaceState({ shown: items.length, focus: focus < 0 ? history.state?.focus : focus, top: scrollY }, "");
}

async function restore() {
  const given = new URLSearchParams(location.hash.slice(1));
  const { shown, focus, top = 0 } = history.state ?? {};
  fields.q.value = given.get("q") ?? fields.q.value;
  for (const name of ["type", "in"]) fields[name].value = given.get(name) ?? "";
  fields.exact.checked = given.has("exact");
  await answer(Math.max(PAGE, shown ?? 0)).catch(lost);
  $("results").children[focus]?.querySelector("a").focus({ preventScroll: true });
  scrollTo(0, top);
}

// The folders at the first depth where the files part ways.
function foldersOf(files) {
  for (let depth = 1; ; depth++) {
    const deep = files.map((file) => file.split("/")).filter((names) => names.length > depth);
    const folders = new Set(deep.map((names) => names.slice(0, depth).join("/")));
    if (folders.size !== 1 || deep.length < files.length) return [...folders].sort().slice(0, MOST_FOLDERS);
  }
}

function describe({ segments, types, behind }) {
  $("behind").hidden = !behind;
  $("state").textContent = segments.length ? "The mirror has changed since it was indexed." : "This mirror has no index yet.";
  fields.type.append(...types.map(([value, , name]) => element("option", { value }, name?.toUpperCase() ?? value)));
  const folders = foldersOf(segments.flatMap(({ rows }) => rows.filter((row) => row?.[0]).map(([file]) => file)));
  fields.in.append(...folders.map((value) => element("option", { value }, value.split("/").at(-1))));
  fields.in.hidden = !folders.length;
  const unreadable = segments.flatMap((segment) => Object.values(segment.unreadable));
  $("unreadable").hidden = !unreadable.length;
  $("unreadable").firstChild.textContent = `The text of ${counted(unreadable.length, "file")} could not be read`;
  $("unreadable").lastChild.append(...unreadable.slice(0, 500).map((text) => element("li", {}, text)));
}

if (!(history.state?.focus >= 0)) fields.q.focus({ preventScroll: true });
const ready = opened.then(describe).then(restore);
addEventListener("hashchange", restore);
addEventListener("scrollend", remember);
$("results").addEventListener("click", remember);
$("form").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(ask, 120);
};
$("form").onsubmit = (event) => {
  event.preventDefault();
  ask();
};
