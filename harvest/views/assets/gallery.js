const BATCH = 60;

const all = new Map(); // by source
let pictures = []; // those that are chosen; the collage has the first of them
let standing = "ended";
let outdated = false;
let filling = null;
let placeToRestore = 0;
let current = 0;
let timer = null;

const figures = $("collage").children;

// The feed calls this too.
function arrived([source, name, page, title, small]) {
  if (all.has(source)) return;
  all.set(source, { source, name, page, title, small });
  if ($("small").checked || !small) pictures.push(all.get(source));
}

function choose() {
  pictures = [...all.values()].filter(({ small }) => $("small").checked || !small);
  $("collage").replaceChildren();
}

async function figureOf(picture, index) {
  const image = element("img", { src: picture.source, alt: picture.name });
  const { type } = await new Promise((resolve) => (image.onload = image.onerror = resolve));
  const [width, height] = [image.naturalWidth || 200, image.naturalHeight || 150];
  const face =
    type === "load"
      ? element("button", { title: picture.name, onclick: () => open(index, false) }, image)
      : element("a", { className: "unshown", href: picture.source }, element("b", {}, picture.name), "This browser cannot show it");
  const caption = element("figcaption", {}, linkTo(picture, element("a", { dir: "auto" })));
  const figure = element("figure", { className: height < 150 ? "small" : "" }, face, caption);
  figure.style.setProperty("--ratio", Math.min(2, Math.max(0.6, width / height)));
  return figure;
}

function linkTo(picture, link) {
  link.textContent = picture.title;
  if (picture.page) link.href = picture.page;
  else link.removeAttribute("href");
  return link;
}

const wantsMore = () =>
  figures.length < pictures.length &&
  (figures.length <= placeToRestore || $("end").getBoundingClientRect().top < 3 * innerHeight);

async function fill() {
  tell();
  while (filling) await filling;
  while (wantsMore()) {
    const [chosen, first] = [pictures, figures.length];
    filling = Promise.all(chosen.slice(first, first + BATCH).map((picture, at) => figureOf(picture, first + at)));
    const batch = await filling;
    filling = null;
    if (chosen === pictures) $("collage").append(...batch);
  }
}

function tell() {
  const live = standing === "running";
  const words = pictures.length ? counted(pictures.length, "picture") : live ? "No pictures yet" : "No pictures";
  const remark = { running: " · growing while the run goes on", crashed: " · the run did not finish" };
  $("count").textContent = words + (remark[standing] ?? "");
  $("start").hidden = !pictures.length;
}

function offerIcons() {
  const small = [...all.values()].filter((picture) => picture.small).length;
  $("icons").hidden = !small;
  $("icons").lastChild.textContent = `Show ${counted(small, "icon or tiny picture", "icons and tiny pictures")}`;
}

function open(index, playing) {
  $("show").showModal();
  go(index, playing);
}

function go(index, playing = timer !== null) {
  current = (index + pictures.length) % pictures.length;
  const picture = pictures[current];
  Object.assign($("slide"), { src: picture.source, alt: picture.name });
  $("unshown").href = picture.source;
  $("place").textContent = `${(current + 1).toLocaleString("en")} of ${pictures.length.toLocaleString("en")} · ${picture.name} · `;
  linkTo(picture, $("source"));
  play(playing);
}

function play(playing) {
  clearTimeout(timer);
  timer = playing ? setTimeout(() => go(current + 1), 1000 * $("pace").value) : null;
  $("pause").textContent = playing ? "Pause" : "Play";
}

// The browser cannot restore a place that the collage has not grown to yet.
function rememberPlace() {
  const index = [...figures].findIndex((figure) => figure.getBoundingClientRect().bottom > 0);
  const top = figures[index]?.getBoundingClientRect().top;
  history.replaceState({ index, top, small: $("small").checked, slide: $("show").open ? current : null }, "");
}

async function restorePlace({ index = -1, top, small = false, slide = null }) {
  $("small").checked = small;
  SAVED.forEach(arrived);
  offerIcons();
  if (pictures[slide]) open(slide, false);
  placeToRestore = index;
  await fill();
  placeToRestore = 0;
  if (!figures[index]) return;
  // The rows below must be there too, or the page is too short to scroll so far.
  for (const _ of [1, 2]) {
    scrollBy(0, figures[index].getBoundingClientRect().top - top);
    await fill();
  }
}

async function follow() {
  const began = performance.now();
  const before = standing;
  standing = (await runState(STATE).catch(() => ({ standing }))).standing;
  if (standing === "running" || (standing === "crashed" && before !== standing)) {
    await loadScript(`${FEED}?${Date.now()}`).catch(() => {});
    offerIcons();
  }
  const pause = (standing === "running" ? 700 : 3000) + 10 * (performance.now() - began);
  // The page that the run left leads to saved files, where this one still leads online.
  outdated ||= standing === "ended" && before !== "ended";
  if (outdated && !$("show").open) {
    rememberPlace();
    return location.reload();
  }
  await fill();
  setTimeout(follow, pause);
}

$("small").onchange = () => {
  choose();
  fill();
};
$("slide").onload = $("slide").onerror = ({ type }) => {
  $("slide").hidden = type !== "load";
  $("unshown").hidden = type === "load";
};
$("start").onclick = () => open(0, true);
$("previous").onclick = () => go(current - 1);
$("next").onclick = () => go(current + 1);
$("pause").onclick = () => play(timer === null);
$("pace").onchange = () => play(timer !== null);
$("close").onclick = () => $("show").close();
$("show").onclose = () => play(false);

// Wherever the focus is. Left to the browser, Space would press the button that was last clicked.
for (const type of ["keydown", "keyup"]) {
  addEventListener(type, (event) => {
    if (!$("show").open || event.altKey || event.ctrlKey || event.metaKey) return;
    const step = event.target !== $("pace") && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === " ") event.preventDefault();
    if (type === "keyup") return;
    if (step) go(current + step);
    else if (event.key === " " && !event.repeat) play(timer === null);
  });
}

history.scrollRestoration = "manual";
addEventListener("scroll", fill, { passive: true });
restorePlace(history.state ?? {}).then(() => {
  addEventListener("click", rememberPlace);
  addEventListener("scrollend", rememberPlace);
  follow();
});
