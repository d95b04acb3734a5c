const AT_A_TIME = 100;

function linkTo(url, address = /^https?:/.test(url) ? url : "") {
  return element("a", address ? { href: address } : {}, readable(url));
}

function skippedItem([url, pageId]) {
  const page = SKIPPED.pages[pageId];
  const where = page ? [element("span", { className: "remedy" }, "found on ", linkTo(...page))] : [];
  return element("li", {}, linkTo(url), ...where);
}

document.querySelectorAll("#skipped details").forEach((group, place) => {
  const [, list, more, rest] = group.children;
  const rows = SKIPPED.groups[place];
  function showMore() {
    list.append(...rows.slice(list.children.length, list.children.length + AT_A_TIME).map(skippedItem));
    const left = rows.length - list.children.length;
    more.hidden = !left;
    more.firstChild.textContent = `Show ${Math.min(left, AT_A_TIME)} more`;
    rest.hidden = left > 0 || rows.length === Number(group.dataset.total);
  }
  more.firstChild.onclick = showMore;
  showMore();
});
