/** @type {WeakMap<Content, Blob>} */
const blobs = new WeakMap();

/** @param {Content} content */
export function toBlob({ text, base64, code, type }) {
  const bytes =
    base64 === undefined ? (text ?? code ?? "") : Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  return new Blob([bytes], { type });
}

/** The bytes that a Range header asks for, and the answer's headers. @param {Content} content @param {string | null} [range] */
export function answerTo(content, range) {
  const whole = blobs.get(content) ?? toBlob(content);
  blobs.set(content, whole);
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(content.status ? "" : (range ?? "")) ?? [];
  const start = first ? +first : Math.max(0, whole.size - (last ? +last : whole.size));
  const body = whole.slice(start, first && last ? +last + 1 : whole.size, content.type);
  /** @type {Record<string, string>} */
  const headers = {
    "Content-Type": content.type,
    "Content-Length": String(body.size),
    "Accept-Ranges": "bytes",
  };
  if (first || last) headers["Content-Range"] = `bytes ${start}-${start + body.size - 1}/${whole.size}`;
  return { body, headers, status: content.status ?? (first || last ? 206 : 200) };
}

/** @param {string} url @returns {Content} */
export const notFound = (url) => ({ url, type: "text/plain", status: 404, text: "" });

/** harvest listens for this line when it tries the copy. @param {Use} use @param {string} url */
export const warnMissing = (use, url) => console.warn(`harvest: ${use} not saved: ${url}`);
