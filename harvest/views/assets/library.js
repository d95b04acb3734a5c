const cards = () => [...document.querySelectorAll(".cards > li")];
const wholeSummary = [...$("summary").childNodes];
const lostNames = [];

function filterCards() {
  const words = $("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const card of cards()) {
    const text = [...card.querySelectorAll("h2, .top p, .pill")].map((part) => part.textContent.toLowerCase());
    card.hidden = !words.every((word) => text.some((part) => part.includes(word)));
  }
  const all = counted(cards().length, "project");
  const matching = `${cards().filter((card) => !card.hidden).length} of ${all}`;
  $("summary").replaceChildren(...(words.length ? [matching] : lostNames.length ? [all] : wholeSummary));
}

// A page on disk cannot list a folder, but it can try to load a file from it.
async function probe(card) {
  try {
    const { standing } = await runState(card.dataset.probe);
    const pill = card.querySelector(".pill.running");
    if (pill && standing === "crashed") Object.assign(pill, { textContent: standing, className: "pill crashed" });
  } catch {
    card.remove();
    lostNames.push(card.dataset.name);
    $("lost").firstChild.textContent = `Deleted, renamed or closed to you: ${lostNames.sort().join(", ")}.`;
    $("lost").hidden = false;
    filterCards();
  }
}

for (const icon of document.querySelectorAll(".icon img")) icon.decode().catch(() => icon.remove());
if (location.protocol === "file:") document.querySelectorAll("[data-probe]").forEach(probe);
$("filter").oninput = filterCards;
addEventListener("pageshow", filterCards);
