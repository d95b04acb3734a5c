document.querySelector("#use").addEventListener("change", ({ target }) => {
  for (const card of document.querySelectorAll("[data-use]")) {
    card.hidden = target.value !== "" && card.dataset.use !== target.value;
  }
});
