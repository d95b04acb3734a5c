// Tells a site's search box from its other forms.

const TYPED = ["text", "search"];
const NOT_IN_A_SEARCH = ["password", "email", "file", "textarea"];
const SEARCH_FIELDS = /^(?:q|s|query|keys|keywords?|terms?)$/i;

/** What the reader typed, if the form is a search box. @param {HTMLFormElement} form @param {string} url */
export function searchedFor(form, url) {
  const fields = /** @type {HTMLInputElement[]} */ ([
    ...Element.prototype.querySelectorAll.call(form, "input, textarea"),
  ]);
  const [field, ...others] = fields.filter(({ type }) => TYPED.includes(type));
  if (!field || others.length || fields.some(({ type }) => NOT_IN_A_SEARCH.includes(type))) return null;
  const names = [
    field.type,
    field.name,
    field.id,
    form.attributes.getNamedItem("id")?.value,
    form.attributes.getNamedItem("class")?.value,
    new URL(url).pathname,
  ];
  const says =
    field.closest("search, [role=search]") || SEARCH_FIELDS.test(field.name) || /search/i.test(names.join());
  return says ? field.value : null;
}
