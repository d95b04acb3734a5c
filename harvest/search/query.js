// What a query asks for. These three files answer it, in the page and, under QuickJS, for the command.
// The host provides RULES (from searcher.py) and `read`, which gives a promise of a piece of the index.
const WORD = new RegExp(RULES.word, "u");
const MARKS = new RegExp(RULES.marks, "gu");
const PART = /(-?)(?:(type|in):(?=\S))?(?:["“”„]([^"“”„]*)["“”„]?|([^\s"“”„]+))/gu;
// Punctuation that a sentence or a call puts around a word, and that joins the halves of one.
const OPENING = /^[(['‘¿¡«「『]+/u;
const CLOSING = /(?:[,;:.?!)\]'’»。、，」』]|\(\))+$/u;
const JOINING = /^[-‐–'’・]?$/u;

const replaced = (text, table) => text.replace(/[^\0-\x7f]/g, (letter) => table[letter] ?? letter);
const fold = (word) => replaced(word.normalize("NFKD").toLowerCase().replace(MARKS, "").normalize("NFC"), RULES.plain);
const spellings = (word) => [...new Set([word, replaced(word.toLowerCase(), RULES.spelled_out)].map(fold))];

const tidy = (text) =>
  text
    .replace(new RegExp(RULES.half_width, "g"), (kana) => kana.normalize("NFKC"))
    .replace(new RegExp(RULES.unseen, "g"), "")
    .normalize("NFC");

// A term's tokens are gaps and words by turns, as in the index. An empty gap matches any.
function termOf(typed, quoted, exact) {
  const tokens = typed.trim().split(WORD);
  const last = tokens.length - 1;
  if (last > 0) {
    const isProse = /\s/.test(typed.trim());
    tokens[0] = tokens[0].replace(OPENING, "");
    tokens[last] = tokens[last].replace(CLOSING, "");
    for (let at = 0; at <= last; at += 2) if (isProse || (at % last && JOINING.test(tokens[at]))) tokens[at] = "";
  }
  // A star asks for longer words, as is done anyway. After one or two letters it is a term's own, as in A*.
  if (last > 0 && !quoted && tokens[last] === "*" && tokens[last - 1].length > 2) tokens[last] = "";
  const whole = exact || quoted;
  const isLong = last > 0 && !/^[\0-\x7f]{1,2}$|^[\x80-\u07ff]$/.test(tokens[last - 1]);
  const isVersion = !whole && /^v?\d+\.\d/i.test(tokens.join("")); // with or without its v
  return { typed, tokens, isVersion, inflected: !whole, openEnded: !whole && isLong && !tokens[last] };
}

// A document must match a term of every group, and none that is excluded.
function parseQuery(text, exact) {
  const query = { groups: [], excluded: [], type: [], in: [] };
  const parts = [...tidy(text).matchAll(PART)];
  let joins = false;
  parts.forEach(([all, minus, filter, phrase, bare], at) => {
    if (all === "AND" && query.groups.length && at < parts.length - 1) return;
    if (all === "OR" && query.groups.length && at < parts.length - 1 && !joins) {
      joins = true;
      return;
    }
    const excludes = minus && (phrase !== undefined || filter || bare.search(WORD) === 0);
    const typed = phrase ?? (excludes || filter ? bare : all);
    if (!typed.trim()) return;
    if (filter) query[filter].push({ name: typed.toLowerCase(), excludes: Boolean(minus) });
    else if (excludes) query.excluded.push({ ...termOf(typed, phrase !== undefined, exact), openEnded: false });
    else if (joins) query.groups.at(-1).push(termOf(typed, phrase !== undefined, exact));
    else query.groups.push([termOf(typed, phrase !== undefined, exact)]);
    joins = false;
  });
  // With nothing to take them from, these are options of a command.
  if (!query.groups.length) query.groups = query.excluded.splice(0).map(({ typed }) => [termOf(`-${typed}`, false, exact)]);
  return query;
}

function lowerBound(sorted, key, low = 0) {
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < key) low = middle + 1;
    else high = middle;
  }
  return low;
}

function rowsOf({ words }, spelling, openEnded = false) {
  const rows = [];
  const key = [...spelling].slice(0, RULES.longest_word).join("");
  const fits = (word) => (openEnded ? word.startsWith(key) : word === key);
  for (let row = lowerBound(words, key); row < words.length && fits(words[row]); row++) rows.push(row);
  return rows;
}

// The index has the stem of every word on the site. That of another follows from the endings that were cut.
function stemsOf(segments, word) {
  const typed = spellings(word);
  const stems = new Set(
    segments.flatMap((segment) => typed.flatMap((one) => rowsOf(segment, one).map((row) => segment.stems[row]))),
  );
  const known = new Set([...stems].map((stem) => stem.split(":")[0]));
  for (const [language, endings] of segments.flatMap((segment) => Object.entries(segment.endings))) {
    if (known.has(language)) continue;
    stems.add(`${language}:${typed[0]}`);
    for (const [ending, instead, least] of endings) {
      const kept = typed[0].length - ending.length;
      if (kept >= least && typed[0].endsWith(ending)) stems.add(`${language}:${typed[0].slice(0, kept)}${instead}`);
    }
  }
  stems.delete("");
  return [...stems];
}

function distance(one, other) {
  let [before, last] = [[], Array.from({ length: other.length + 1 }, (_, at) => at)];
  for (let i = 1; i <= one.length; i++) {
    const row = [i];
    for (let j = 1; j <= other.length; j++) {
      row[j] = Math.min(last[j] + 1, row[j - 1] + 1, last[j - 1] + (one[i - 1] !== other[j - 1]));
      if (i > 1 && j > 1 && one[i - 1] === other[j - 2] && one[i - 2] === other[j - 1])
        row[j] = Math.min(row[j], before[j - 2] + 1);
    }
    [before, last] = [last, row];
  }
  return last[other.length];
}

// The site's nearest word to one that it lacks; of several, the commonest.
function respelled(segments, word) {
  const typed = fold(word);
  if (typed.length < 4 || typed.length > 40 || segments.some((segment) => rowsOf(segment, typed).length)) return word;
  const most = typed.length < 7 ? 1 : 2;
  // One slip leaves a half whole, and two leave a third, but for a swap across their border.
  const size = Math.floor((typed.length - most) / (most + 1));
  const stretches = Array.from({ length: most + 1 }, (_, at) => typed.substr(at * (size + 1), size));
  const counts = new Map();
  for (const { words, counts: times } of segments) {
    words.forEach((other, row) => {
      if (Math.abs(other.length - typed.length) <= most && stretches.some((stretch) => other.includes(stretch)))
        counts.set(other, (counts.get(other) ?? 0) + times[row]);
    });
  }
  const near = [...counts].map(([other, times]) => ({ other, times, slips: distance(typed, other) }));
  near.sort((a, b) => a.slips - b.slips || b.times - a.times || (a.other < b.other ? -1 : 1));
  return near[0]?.slips <= most ? near[0].other : word;
}

// The query with its unknown words respelled, or "" if there is nothing to offer.
function suggestion(segments, text) {
  const typed = tidy(text);
  const mend = (part) => part.split(WORD).map((token, at) => (at % 2 ? respelled(segments, token) : token)).join("");
  const mended = typed.replace(PART, (all, minus, filter) => (minus || filter ? all : mend(all)));
  return mended === typed ? "" : mended;
}
