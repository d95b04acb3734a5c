// Finds a query's documents, and orders them. segment.py says what a place is.
const { stride: STRIDE, sizes: SIZES, roles: ROLE } = RULES;
const WEIGHTS = {
  inflected: 0.6, // of another form of a word, against the form that was typed
  longer: 0.2, // of a word or sign that only begins with or holds it
  joined: 0.3, // of a word that is a part of a snake_case name
  furniture: 0.02,
  saturation: 3, // BM25's k1 and b, with a fixed usual length so that no segment depends on another
  lengthEffect: 0.4,
  usualLength: 1000,
  // By role, for a name that the term fills; for a longer name, that by the share which it fills.
  names: { [ROLE.TITLE]: 4, [ROLE.HEADING]: 3, [ROLE.SUBHEADING]: 2, [ROLE.TERM]: 2, [ROLE.ROW]: 1.5 },
  share: 1,
  otherNames: 0.2,
  together: 1, // of the query's words in their order
  cited: 0.03,
};
const FEW_PAGES = 2;

const positionOf = (place) => Math.floor(place / STRIDE);
const roleOf = (place) => Math.floor((place & (STRIDE - 1)) / SIZES);
const pieceFor = (firsts, number) => lowerBound(firsts, number + 1) - 1;

async function openIndex() {
  const manifest = await read("manifest");
  if (manifest.format !== RULES.format) throw new Error("the index has another format");
  const open = async (segment) => ({ ...segment, ...(await read(`${segment.name}/words`)) });
  const segments = await Promise.all(manifest.segments.map(open));
  const size = segments.reduce((total, { rows }) => total + rows.filter(Boolean).length, 0);
  return { ...manifest, segments, size };
}

// The occurrences of some rows, in order: each is a place times 4, plus the row's grade of fit.
const GRADES = () => [1, WEIGHTS.inflected, WEIGHTS.longer];
async function occurrences(segment, grades) {
  const firsts = segment.first_places;
  const rows = [...grades.keys()];
  const numbers = rows.map((row) => pieceFor(firsts, row));
  const load = async (number) => [number, await read(`${segment.name}/places-${number}`)];
  const pieces = new Map(await Promise.all([...new Set(numbers)].map(load)));
  const lists = rows.map((row, at) => ({ steps: pieces.get(numbers[at])[row - firsts[numbers[at]]], grade: grades.get(row) }));
  // One row often holds most of them, and need not be sorted again.
  const longest = lists.reduce((one, other) => (other.steps.length > one.steps.length ? other : one), { steps: [] });
  const others = summed(lists.filter((list) => list !== longest));
  return others.length ? merged(summed([longest]), others.sort()) : summed([longest]);
}

function summed(lists) {
  const found = new Float64Array(lists.reduce((total, { steps }) => total + steps.length, 0));
  let size = 0;
  for (const { steps, grade } of lists) size = addUp(steps, grade, found, size);
  return found;
}

function addUp(steps, value, found, start) {
  for (let at = 0; at < steps.length; at++) found[start + at] = value += 4 * steps[at];
  return start + steps.length;
}

function merged(one, other) {
  const all = new Float64Array(one.length + other.length);
  for (let i = 0, j = 0; i + j < all.length; )
    all[i + j] = j === other.length || (i < one.length && one[i] < other[j]) ? one[i++] : other[j++];
  return all;
}

const joinsOf = (segment) => (segment.joined ??= summed([{ steps: segment.joins, grade: 0 }]));

function wordRows(segment, word, stems, openEnded, opensVersion) {
  const grades = new Map();
  const grade = (rows, value) => rows.forEach((row) => grades.set(row, value));
  if (opensVersion) grade(rowsOf(segment, /^v/i.test(word) ? word.slice(1) : `v${word}`), 1);
  for (const spelling of openEnded ? spellings(word) : []) grade(rowsOf(segment, spelling, true), 2);
  for (const stem of stems)
    for (let row = -1; (row = segment.stems.indexOf(stem, row + 1)) >= 0; ) grades.set(row, 1);
  for (const spelling of spellings(word)) grade(rowsOf(segment, spelling), 0);
  return grades;
}

function gapRows(segment, sign, before, after) {
  const grades = new Map();
  segment.gaps.forEach((gap, at) => {
    const fits = before && after ? gap === sign : before ? gap.startsWith(sign) : after ? gap.endsWith(sign) : gap.includes(sign);
    if (fits) grades.set(segment.words.length + at, before || after || gap.split(" ").includes(sign) ? 0 : 2);
  });
  return grades;
}

// For each token that a term asks for: how far it lies from the term's start, and where it occurs.
function tokenLists(segment, { tokens, openEnded, isVersion }, stems) {
  const last = tokens.length - 1;
  const list = async (token, at) => {
    const rows =
      at % 2
        ? wordRows(segment, token, stems[at], openEnded && at === last - 1, isVersion && at === 1)
        : gapRows(segment, token, at > 0, at < last);
    return { at, found: await occurrences(segment, rows) };
  };
  return Promise.all(tokens.flatMap((token, at) => (token ? [list(token, at)] : [])));
}

// Where all the lists line up: the occurrences of the last word, each with the worst grade among them.
function aligned(lists) {
  const lead = lists.findLast(({ at }) => at % 2) ?? lists[0];
  let found = lead.found;
  for (const { at, found: others } of lists.filter((list) => list !== lead)) {
    const kept = [];
    for (let i = 0, j = 0; i < found.length && j < others.length; i++) {
      const low = (Math.floor(found[i] / (4 * STRIDE)) + at - lead.at) * 4 * STRIDE;
      while (j < others.length - 1 && others[j] < low) j++;
      if (others[j] >= low && others[j] < low + 4 * STRIDE) kept.push(found[i] + Math.max(0, (others[j] & 3) - (found[i] & 3)));
    }
    found = Float64Array.from(kept);
  }
  return found;
}

const worthOf = (place, words) =>
  (WEIGHTS.names[roleOf(place)] ?? 0) * Math.min(1, words / (place % SIZES || 1)) ** WEIGHTS.share;

// By document: how much the occurrences count. `joins` are the underscores.
function tally(segment, found, tokens, joins) {
  const words = tokens.length >> 1 || 1;
  const [hits, grades] = [new Map(), GRADES()];
  const worths = Array.from({ length: STRIDE }, (_, level) => worthOf(level, words));
  let [hit, end, last, join] = [null, -1, -1, 0];
  for (let at = 0; at < found.length; at++) {
    const low = found[at] & (4 * STRIDE - 1); // exact beyond 32 bits too, and far quicker than %
    const grade = low & 3;
    const level = low >> 2;
    const position = (found[at] - low) / (4 * STRIDE);
    if (position === last) continue;
    last = position;
    if (position >= end) {
      const document = pieceFor(segment.starts, position);
      end = segment.starts[document + 1];
      hit = { tokens, found, from: at, to: at, own: 0, aside: 0, times: 0, best: 0, names: 0 };
      if (segment.rows[document]) hits.set(document, hit);
    }
    hit.to = at + 1;
    if (level === ROLE.FURNITURE * SIZES) {
      hit.aside++;
      continue;
    }
    let weight = grades[grade];
    const opening = (position + 1 - 2 * words) * 4 * STRIDE;
    while (join < joins.length && joins[join] < opening) join++;
    for (let near = join; near < joins.length && joins[near] < (position + 2) * 4 * STRIDE; near++)
      if (joins[near] < opening + 4 * STRIDE || joins[near] >= (position + 1) * 4 * STRIDE) weight = grades[grade] * WEIGHTS.joined;
    hit.own++;
    hit.times += weight;
    if (level) {
      hit.best = Math.max(hit.best, weight * worths[level]);
      hit.names += weight * worths[level];
    }
  }
  for (const [document, each] of hits) each.weight = weightOf(each, segment.lengths[document]);
  return hits;
}

function weightOf({ own, times, best, names }, length) {
  const { saturation, lengthEffect, usualLength, otherNames, furniture } = WEIGHTS;
  const damping = saturation * (1 - lengthEffect + (lengthEffect * length) / usualLength);
  return own ? (2 * times) / (times + damping) + best + otherNames * Math.log(1 + names - best) : furniture;
}

// A term's hits, for each segment. Where no page has its punctuation, its words will do.
async function hitsOf({ segments }, term, strict = false) {
  const { tokens } = term;
  const stems = tokens.map((token, at) => (at % 2 && term.inflected ? stemsOf(segments, token) : []));
  const each = await Promise.all(
    segments.map(async (segment) => {
      const found = aligned(await tokenLists(segment, term, stems));
      return tally(segment, found, tokens, found.length && tokens.length > 1 ? joinsOf(segment) : summed([]));
    }),
  );
  const all = each.flatMap((hits) => [...hits.values()]);
  const bare = tokens.map((token, at) => (at % 2 ? token : ""));
  if (!all.length && !strict && tokens.length > 1 && bare.join("") !== tokens.join(""))
    return hitsOf({ segments }, { ...term, tokens: bare });
  // What stands in the menus of many pages is found where a page itself speaks of it.
  const inMenus = all.filter((hit) => !hit.own).length;
  if (inMenus > FEW_PAGES && inMenus < all.length)
    for (const hits of each) for (const [document, hit] of hits) if (!hit.own) hits.delete(document);
  return each;
}

function passes(filters, test) {
  if (!filters.length) return true;
  const wanted = filters.filter(({ excludes }) => !excludes);
  return !filters.some((one) => one.excludes && test(one.name)) && (!wanted.length || wanted.some(({ name }) => test(name)));
}

// The matches, the best first.
async function search(index, query) {
  const { groups, excluded } = query;
  const plain = groups.length > 1 && groups.every((group) => group.length === 1 && group[0].tokens.length > 1);
  const inOrder = plain && { ...termOf(groups.map(([term]) => term.typed).join(" ")), openEnded: false };
  const [found, banned, together] = await Promise.all([
    Promise.all(groups.map((group) => Promise.all(group.map((term) => hitsOf(index, term))))),
    Promise.all(excluded.map((term) => hitsOf(index, term, true))),
    inOrder && hitsOf(index, inOrder),
  ]);
  const rarityOf = (each) => Math.log(1 + (index.size + 1) / (each.reduce((total, hits) => total + hits.size, 0) + 0.5));
  const rarities = found.map((group) => group.map(rarityOf));
  const whole = rarities.reduce((total, [rarity]) => total + rarity, 0);
  const matches = [];
  index.segments.forEach((segment, number) => {
    for (const document of new Set(found[0]?.flatMap((each) => [...each[number].keys()]))) {
      const [file, type, cited, removed] = segment.rows[document];
      const admitted =
        found.every((group) => group.some((each) => each[number].has(document))) &&
        !banned.some((each) => each[number].get(document)?.own) &&
        passes(query.type, (name) => index.types[type].includes(name.replace(/^\./, ""))) &&
        passes(query.in, (name) => `/${file.toLowerCase()}/`.includes(`/${name.replace(/^\/|\/$/g, "")}/`));
      if (!admitted) continue;
      const hits = [];
      let score = WEIGHTS.together * whole * ((together && together[number].get(document)?.weight) || 0);
      found.forEach((group, at) =>
        group.forEach((each, which) => {
          const hit = each[number].get(document);
          if (hit) score += hits[hits.push(hit) - 1].weight * rarities[at][which];
        }),
      );
      score = Math.round(1000 * score * (1 + WEIGHTS.cited * Math.log(1 + cited)));
      matches.push({ score, segment, document, hits, file, type: index.types[type][0], removed });
    }
  });
  return matches.sort((a, b) => b.score - a.score || (a.file < b.file ? -1 : 1));
}

// Where the query finds nothing and its respelling does, the matches are those of that `suggestion`.
async function findOrSuggest(index, text, exact, narrowed) {
  const find = (asked) => {
    const query = parseQuery(asked, exact);
    for (const [filter, names] of Object.entries(narrowed)) query[filter].push(...names.map((name) => ({ name: name.toLowerCase() })));
    return search(index, query);
  };
  const matches = await find(text);
  const other = matches.length ? "" : suggestion(index.segments, text);
  const instead = other ? await find(other) : [];
  return instead.length ? { matches: instead, suggestion: other } : { matches, suggestion: "" };
}
