const PAGE = 20;
const fields = $("form").elements;
const manifest = read("manifest")
  .then((found) => (found.format === RULES.format ? found : Promise.reject()))
  .catch(() => ({ segments: [], behind: true }));
let latest = 0;
let typing = null;

function readable(url) {
  const bare = url.replace(/^https?:\/\//, "");
  try {
    return decodeURI(bare).replace(/[\u202a-\u202e\u2066-\u2069]/g, encodeURI);
  } catch {
    return bare;
  }
}

function result(found, parts, match) {
  const link = element("a", found.address ? { href: found.address } : {}, found.title);
  const matches = counted(sum(match.hits.map((hit) => hit.positions.length)), "match", "matches");
  const pieces = snippet(found.text, parts, match.hits).map((text, at) => (at % 2 ? element("mark", {}, text) : text));
  return element(
    "li",
    {},
    element("h2", { dir: "auto" }, link),
    element("p", { className: "where" }, element("span", {}, readable(found.url)), element("b", {}, matches)),
    element("p", { className: "snippet", dir: "auto" }, ...pieces),
  );
}

async function answer() {
  const turn = ++latest;
  const { segments } = await manifest;
  const parts = parseQuery(fields.q.value, fields.exact.checked);
  const matches = parts.length ? await search(segments, parts, fields.type.value) : [];
  const show = async (from) => {
    const some = matches.slice(from, from + PAGE);
    const documents = await Promise.all(some.map((match) => documentOf(segments, match)));
    if (turn !== latest) return;
    if (!from) $("results").replaceChildren();
    $("results").append(...some.map((match, at) => result(documents[at], parts, match)));
    $("more").hidden = from + PAGE >= matches.length;
    $("more").onclick = () => show(from + PAGE).catch(lost);
    const all = sum(segments.map((segment) => segment.size - segment.dead.length));
    const idle = all ? `${counted(all, "file")} to search. Put a phrase in quotes.` : "";
    $("count").textContent = parts.length && all ? counted(matches.length, "result") : idle;
  };
  await show(0);
}

function lost() {
  $("count").textContent = "A piece of the index is missing. Reload this page.";
  $("behind").hidden = false;
}

function ask() {
  clearTimeout(typing);
  // In the fragment, so that Back from a result comes back to the same results.
  history.replaceState(null, "", `#${new URLSearchParams(new FormData($("form")))}`);
  answer().catch(lost);
}

function restore() {
  const asked = new URLSearchParams(location.hash.slice(1));
  fields.q.value = asked.get("q") ?? fields.q.value;
  fields.type.value = asked.get("type") ?? "";
  fields.exact.checked = asked.has("exact");
  return answer().catch(lost);
}

manifest.then(({ segments, behind }) => {
  $("behind").hidden = !behind;
  $("state").textContent = segments.length ? "The mirror has changed since it was indexed." : "This mirror has no index yet.";
  const types = [...new Set(segments.flatMap((segment) => segment.types))].sort();
  fields.type.append(...types.map((type) => element("option", {}, type)));
  restore();
});
addEventListener("hashchange", restore);
$("form").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(ask, 120);
};
$("form").onsubmit = (event) => {
  event.preventDefault();
  ask();
};
