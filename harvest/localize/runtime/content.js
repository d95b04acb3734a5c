/** @param {Content} content */
export function toBlob({ text, base64, code, type }) {
  const bytes =
    base64 === undefined ? (text ?? code ?? "") : Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  return new Blob([bytes], { type });
}

/** @param {string} url @returns {Content} */
export const notFound = (url) => ({ url, type: "text/plain", status: 404, text: "" });

/** harvest listens for this line when it tries the copy. @param {Use} use @param {string} url */
export const warnMissing = (use, url) => console.warn(`harvest: ${use} not saved: ${url}`);
