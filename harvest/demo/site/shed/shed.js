import { card } from "./card.js";

const { months, apples } = await (await fetch("/shed/stock.json")).json();
const choice = document.querySelector("#month");

function draw() {
  const month = choice.selectedIndex;
  const kept = apples.filter(({ from, to }) => from <= month && month <= to);
  document.querySelector("#stock").replaceChildren(...kept.map(card));
}

choice.append(...months.map((month) => new Option(month)));
choice.value = "October";
choice.addEventListener("change", draw);
draw();
