const LEAST_SIDE = 32; // pixels; below either of these, a picture is an icon or a rule
const LEAST_AREA = 72 * 72;
const BATCH = 60;

const waiting = [...SAVED];
const known = new Set(SAVED.map(([source]) => source));
const shown = [];
let live = false;
let outdated = false;
let filling = null;
let current = 0;
let timer = null;

async function measured([source, name, page, title]) {
  const image = element("img", { src: source, alt: name });
  await new Promise((resolve) => (image.onload = image.onerror = resolve));
  const [width, height] = [image.naturalWidth, image.naturalHeight];
  const large = Math.min(width, height) >= LEAST_SIDE && width * height >= LEAST_AREA;
  return large ? { image, name, page, title, width, height } : null;
}

function place(picture) {
  const index = shown.push(picture) - 1;
  const enlarge = element("button", { title: picture.name, onclick: () => open(index, false) }, picture.image);
  const caption = element("figcaption", {}, linkTo(picture, element("a", { dir: "auto" })));
  const figure = element("figure", { className: picture.height < 150 ? "small" : "" }, enlarge, caption);
  figure.style.setProperty("--ratio", Math.min(2, Math.max(0.6, picture.width / picture.height)));
  $("collage").append(figure);
}

function linkTo(picture, link) {
  link.textContent = picture.title;
  if (picture.page) link.href = picture.page;
  else link.removeAttribute("href");
  return link;
}

const wantsMore = () =>
  $("end").getBoundingClientRect().top < 3 * innerHeight || ($("show").open && current + 3 > shown.length);

function fill() {
  filling ??= (async () => {
    do {
      const pictures = await Promise.all(waiting.splice(0, wantsMore() ? BATCH : 0).map(measured));
      pictures.filter(Boolean).forEach(place);
      tell();
    } while (waiting.length && wantsMore());
    filling = null;
  })();
  return filling;
}

function tell() {
  const some = counted(shown.length, "picture") + (waiting.length ? ", and more as you scroll" : "");
  const words = shown.length ? some : live ? "No pictures yet" : "No pictures, icons aside";
  $("count").textContent = words + (live ? " · growing while the run goes on" : "");
  $("start").hidden = !shown.length;
}

function open(index, playing) {
  $("show").showModal();
  go(index, playing);
}

function go(index, playing = timer !== null) {
  current = (index + shown.length) % shown.length;
  const picture = shown[current];
  Object.assign($("slide"), { src: picture.image.src, alt: picture.name });
  $("place").textContent = `${current + 1} of ${shown.length}${waiting.length ? "+" : ""} · ${picture.name} · `;
  linkTo(picture, $("source"));
  play(playing);
  fill();
}

function play(playing) {
  clearTimeout(timer);
  timer = playing ? setTimeout(() => go(current + 1), 1000 * $("pace").value) : null;
  $("pause").textContent = playing ? "Pause" : "Play";
}

self.__harvestKey = KEY;
// The feed calls these three.
function running() {
  live = true;
}
function arrived(picture) {
  if (!known.has(picture[0])) waiting.push(picture);
  known.add(picture[0]);
}
function ended() {
  outdated ||= live;
  live = false;
}

async function follow() {
  const began = performance.now();
  await loadScript(`${FEED}?${Date.now()}`).catch(() => {});
  const pause = (live ? 700 : 3000) + 10 * (performance.now() - began);
  // The page that the run left leads to saved files, where this one still leads online.
  if (outdated && !$("show").open) return location.reload();
  await fill();
  setTimeout(follow, pause);
}

$("start").onclick = () => open(0, true);
$("previous").onclick = () => go(current - 1);
$("next").onclick = () => go(current + 1);
$("pause").onclick = () => play(timer === null);
$("pace").onchange = () => play(timer !== null);
$("close").onclick = () => $("show").close();
$("show").onclose = () => play(false);
$("show").onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && event.target !== $("pace")) go(current + step);
};
addEventListener("scroll", fill, { passive: true });
follow();
