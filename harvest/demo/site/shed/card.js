export function card({ name, id, tip }) {
  const item = document.createElement("li");
  item.innerHTML = `<a href="/apples/${id}.html"><img src="/pictures/${id}.svg" alt="" width="120" height="120">
    <h3>${name}</h3><p>${tip}</p></a>`;
  return item;
}
