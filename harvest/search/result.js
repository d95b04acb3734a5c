// A match as a reader gets it: a snippet, and a fragment that leads to the words and marks them.
const [BEFORE, AFTER, NEAR] = [24, 48, 30]; // in positions, of which a word and its gap take two
const TRIED = 200;
const CONTEXT = 3; // stretches between spaces, on each side of the words in a fragment

// The first and last position of each occurrence, and the place of its last word.
function spansOf({ tokens, found, from, to, own }) {
  const lead = Math.max(0, tokens.length - 2);
  const [first, last] = [tokens.findIndex(Boolean), tokens.findLastIndex(Boolean)];
  const spans = [];
  for (let at = from; at < to; at++) {
    const place = Math.floor(found[at] / 4);
    const start = positionOf(place) - lead;
    if ((!own || roleOf(place) !== ROLE.FURNITURE) && spans.at(-1)?.first !== start + first)
      spans.push({ first: start + first, last: start + last, place, grade: found[at] & 3, tokens });
  }
  return spans;
}

// The occurrence with the most terms around it, and then the most prominent.
function tellingSpan(each) {
  const firsts = each.map((spans) => spans.map((span) => span.first));
  const rarest = each.filter((spans) => spans.length).sort((a, b) => a.length - b.length)[0] ?? [];
  const worth = ({ first, place, grade, tokens }) =>
    10 * firsts.filter((others) => others[lowerBound(others, first - NEAR)] <= first + NEAR).length +
    GRADES()[grade] * (1 + worthOf(place, tokens.length >> 1 || 1));
  const tried = rarest.filter((span, at) => at < TRIED || span.place % STRIDE).slice(0, 10 * TRIED);
  return tried.map((span) => [worth(span), span]).sort((a, b) => b[0] - a[0])[0]?.[1];
}

// The tokens from a passage on, as far as a snippet may reach. The first is at that passage's position.
function tokensFrom(passages, number, end) {
  const tokens = [""];
  for (let at = number; passages[at]?.[0] <= end; at++) {
    const [start, role, , text] = passages[at];
    if (at > number && role === ROLE.FURNITURE) break;
    const [gap, ...rest] = text.split(WORD, end - start + 3);
    tokens[tokens.length - 1] += at > number ? `\n${gap}` : gap;
    for (const token of rest) tokens.push(token);
  }
  return tokens;
}

// Plain text and matches by turns, for the tokens from `from` to `to`.
function marked(tokens, offset, spans, from, to) {
  const pieces = [""];
  const put = (text, isMatch) => {
    if (text && isMatch === (pieces.length % 2 === 1)) pieces.push("");
    pieces[pieces.length - 1] += text;
  };
  const near = spans.filter(({ first, last }) => last - offset >= from && first - offset <= to);
  for (let at = from; at <= to && at < tokens.length; at++) {
    const token = tokens[at];
    const span = near.find(({ first, last }) => first <= at + offset && at + offset <= last);
    const isEdge = span && at % 2 === 0 && (at + offset === span.first || at + offset === span.last);
    if (!isEdge) put(token, Boolean(span));
    else {
      const opens = at + offset === span.first;
      const sign = opens ? span.tokens[0] : span.tokens.at(-1);
      const start = Math.max(0, opens ? token.lastIndexOf(sign) : token.indexOf(sign));
      put(token.slice(0, start), false);
      put(token.slice(start, start + sign.length), true);
      put(token.slice(start + sign.length), false);
    }
  }
  return pieces.length % 2 ? pieces : [...pieces, ""];
}

const encoded = (text) => encodeURIComponent(text.trim().toWellFormed()).replaceAll("-", "%2D");

// A text fragment for each match: the browser scrolls to the first that it finds, and marks them all.
function directives(pieces) {
  return pieces.flatMap((text, at) => {
    if (at % 2 === 0) return [];
    const before = pieces.slice(0, at).join("").split("\n").at(-1).split(" ").slice(-CONTEXT - 1).join(" ");
    const after = pieces.slice(at + 1).join("").split("\n")[0].split(" ").slice(0, CONTEXT + 1).join(" ");
    const context = [before.trim() && `${encoded(before)}-`, encoded(text.split("\n")[0]), after.trim() && `-${encoded(after)}`];
    return [`text=${context.filter(Boolean).join(",")}`];
  });
}

function excerpt(passages, spans, span) {
  const first = span?.first ?? passages[0][0] + 1;
  const number = Math.max(0, passages.findLastIndex(([start]) => start < first + (first % 2 ? 0 : 1)));
  const offset = passages[number][0];
  const centre = first - offset;
  const tokens = tokensFrom(passages, number, first + AFTER + 1);
  const to = Math.min(centre + AFTER, tokens.length - 1);
  let from = centre;
  while (from > Math.max(0, centre - BEFORE) && !tokens[from].includes("\n")) from--;
  const opensLine = from === 0 || tokens[from].includes("\n");
  if (opensLine && from < centre) tokens[from] = tokens[from].split("\n").at(-1);
  const short = tokens.map((token, at) => (at < from || at > to ? "" : [...token.slice(0, 160)].slice(0, 80).join("")));
  const pieces = marked(short, offset, spans, from, to);
  // The words of the chosen match come first, and an edge of the snippet is no context for any.
  const own = span ? directives(marked(short, offset, [span], from, to)) : [];
  const others = span ? directives(pieces).slice(0, 6) : [];
  const snippet = pieces.map((text) => text.replace(/\s+/g, " "));
  snippet[0] = (opensLine ? "" : "…") + snippet[0].trimStart();
  snippet.push(snippet.pop().trimEnd() + (to < tokens.length - 2 ? "…" : ""));
  const section = passages.slice(0, number + 1).findLast(([, role, anchor]) => anchor || role === ROLE.HEADING);
  return { snippet, anchor: section?.[2] ?? "", marks: [...new Set([...own, ...others])] };
}

async function resultOf({ segment, document, hits, file, type, score, removed }) {
  const number = pieceFor(segment.first_texts, document);
  const texts = await read(`${segment.name}/texts-${number}`);
  const [url, title, end, passages] = texts[document - segment.first_texts[number]];
  const each = hits.map((hit) => spansOf(hit).filter(({ first }) => first < end + 1 - (first % 2)));
  const body = passages.filter(([, role]) => role !== ROLE.TITLE);
  const inBody = each.map((spans) => spans.filter(({ place }) => roleOf(place) !== ROLE.TITLE));
  const { snippet = [""], anchor = "", marks = [] } = body.length ? excerpt(body, inBody.flat(), tellingSpan(inBody)) : {};
  const page = type === "application/pdf" ? Number(anchor.slice("page=".length)) : 0;
  const fragment = page ? anchor : encodeURIComponent(anchor) + (marks.length && /^text\/(html|plain)$/.test(type) ? `:~:${marks.join("&")}` : "");
  return { url, file, title, media_type: type, score, matches: each.flat().length, snippet, fragment, page, removed };
}
