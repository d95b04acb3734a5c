// Answers a query as search/query.py does, step for step. RULES comes from there.
const WORD = new RegExp(RULES.word, "gu");
const MARKS = new RegExp(RULES.marks, "gu");

const arrivals = new Map();
const pieces = new Map();

// Each piece of the index calls this.
function piece(name, packed) {
  arrivals.set(name, packed);
}

function read(name) {
  if (!pieces.has(name)) pieces.set(name, unpack(name));
  return pieces.get(name);
}

async function unpack(name) {
  await loadScript(`${RULES.folder}/${name}.js`);
  const packed = atob(arrivals.get(name));
  arrivals.delete(name);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = packed.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

const fold = (word) =>
  word.normalize("NFKD").toLowerCase().replace(MARKS, "").normalize("NFC").replace(/ς/g, "σ").replace(/ß/g, "ss");

const wordsOf = (text) => (text.match(WORD) ?? []).map(fold);

function parseQuery(query, exact) {
  const tidy = query.normalize("NFC").replace(/\xad/g, "");
  return [...tidy.matchAll(new RegExp(RULES.part, "gu"))].flatMap(([, phrase, bare]) => {
    const words = wordsOf(phrase || bare || "");
    const long = words.length > 0 && new TextEncoder().encode(words.at(-1)).length >= RULES.least_prefix;
    return words.length ? [{ words, openEnded: !(exact || phrase) && long }] : [];
  });
}

const pieceFor = (firsts, key) => Math.max(0, firsts.findLastIndex((first) => first <= key));
const common = (each) => [...each[0].keys()].filter((document) => each.every((hits) => hits.has(document)));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const ascending = (numbers) => [...numbers].sort((a, b) => a - b);

async function lookup(segment, word, openEnded) {
  const first = pieceFor(segment.first_words, word);
  const needed = segment.first_words.flatMap((other, number) =>
    number === first || (number > first && openEnded && other.startsWith(word))
      ? [read(`${segment.name}/words-${number}`)]
      : [],
  );
  const hits = new Map();
  for (const [other, postings] of (await Promise.all(needed)).flatMap(Object.entries)) {
    if (other !== word && !(openEnded && other.startsWith(word))) continue;
    for (const [document, whole, positions] of postings) {
      const weight = other === word ? whole : whole >> 1;
      const earlier = hits.get(document);
      if (!earlier) hits.set(document, { weight, positions });
      else hits.set(document, { weight: Math.max(weight, earlier.weight), positions: earlier.positions.concat(positions) });
    }
  }
  return hits;
}

async function hitsOf(segment, { words, openEnded }) {
  const each = await Promise.all(words.map((word, at) => lookup(segment, word, openEnded && at === words.length - 1)));
  const hits = each.length === 1 ? each[0] : phraseHits(each);
  for (const document of segment.dead) hits.delete(document);
  return hits;
}

function phraseHits(each) {
  const hits = new Map();
  for (const document of common(each)) {
    const found = each.map((byDocument) => byDocument.get(document));
    let starts = found[0].positions;
    for (let offset = 1; offset < found.length; offset++) {
      const there = new Set(found[offset].positions);
      starts = starts.filter((start) => there.has(start + offset));
    }
    const often = Math.floor((RULES.phrase_weight * starts.length) / (starts.length + 1));
    const weight = Math.min(...found.map((hit) => hit.weight)) + often;
    if (starts.length) hits.set(document, { weight, positions: starts });
  }
  return hits;
}

async function search(segments, parts, type) {
  const found = await Promise.all(segments.map((segment) => Promise.all(parts.map((part) => hitsOf(segment, part)))));
  const documents = sum(segments.map((segment) => segment.size - segment.dead.length));
  const rarities = parts.map((_, at) => {
    const holding = sum(found.map((each) => each[at].size));
    return Math.floor(100 * Math.log(1 + (documents + 1) / (holding + 0.5)));
  });
  const matches = [];
  for (const [number, each] of found.entries()) {
    const ofType = type ? [await lookup(segments[number], RULES.type_mark + type, false)] : [];
    for (const document of common([...each, ...ofType])) {
      const hits = each.map((byDocument) => byDocument.get(document));
      const score = sum(hits.map((hit, at) => hit.weight * rarities[at]));
      matches.push({ score, segment: number, document, hits });
    }
  }
  return matches.sort((a, b) => b.score - a.score || a.segment - b.segment || a.document - b.document);
}

async function documentOf(segments, match) {
  const segment = segments[match.segment];
  const number = pieceFor(segment.first_texts, match.document);
  const texts = await read(`${segment.name}/texts-${number}`);
  const [url, , address, title, type, text] = texts[match.document - segment.first_texts[number]];
  return { url, address, title, type, text };
}

const short = (text) => [...text.replace(/[ \t\r\n]+/g, " ").slice(0, 160)].slice(0, 80).join("");

function tellingMatch(text, positions) {
  let ahead = ascending(positions).slice(0, RULES.tried);
  let [best, longest, offset, position] = [null, -1, 0, 0];
  for (const line of text.split("\n")) {
    const length = line.match(WORD)?.length ?? 0;
    if (ahead[0] < position + length) {
      const worth = offset ? length : 0;
      if (worth > longest) [best, longest] = [[offset, position, ahead[0]], worth];
      ahead = ahead.filter((later) => later >= position + length);
      if (longest >= RULES.prose || !ahead.length) break;
    }
    offset += line.length + 1;
    position += length;
  }
  return best;
}

function snippet(whole, parts, hits) {
  const rarest = hits.map((hit) => hit.positions).reduce((a, b) => (b.length < a.length ? b : a));
  const [offset, startOfLine, centre] = tellingMatch(whole, rarest);
  const first = Math.max(centre - RULES.before, startOfLine);
  const text = whole.slice(offset);
  const spans = [];
  let position = startOfLine;
  for (const found of text.matchAll(WORD)) {
    if (position >= first) spans.push([found.index, found.index + found[0].length]);
    if (++position > centre + RULES.after) break;
  }
  const marked = new Map();
  parts.forEach(({ words }, at) => {
    for (const start of ascending(hits[at].positions)) {
      words.forEach((_, step) => marked.set(start + step - first, step));
    }
  });
  const result = [first > startOfLine ? "…" : ""];
  let end = spans[0][0];
  for (const [place, [start, stop]] of spans.entries()) {
    const [gap, word] = [short(text.slice(end, start)), short(text.slice(start, stop))];
    end = stop;
    if (!marked.has(place)) result[result.length - 1] += gap + word;
    else if (marked.get(place) && result.length > 1) result[result.length - 2] += gap + word;
    else result.push(result.pop() + gap, word, "");
  }
  result[result.length - 1] += spans.length > centre + RULES.after - first ? "…" : short(text.slice(end)).trimEnd();
  return result;
}
