// The engine's host under QuickJS. searcher.py provides readJson, and runs the promises between these calls.
const pieces = new Map();
let [opened, outcome] = [null, null];

async function read(name) {
  if (!pieces.has(name)) pieces.set(name, JSON.parse(readJson(name)));
  return pieces.get(name);
}

function forget() {
  pieces.clear();
  opened = null;
}

async function answer(text, exact, types, limit) {
  const index = await (opened ??= openIndex());
  const found = await findOrSuggest(index, text, exact, { type: types });
  const matches = found.suggestion ? [] : found.matches;
  const results = await Promise.all(matches.slice(0, limit || undefined).map(resultOf));
  return JSON.stringify({ total: matches.length, results, suggestion: found.suggestion });
}

function ask(json) {
  const settle = (value) => {
    outcome = value;
  };
  answer(...JSON.parse(json)).then(settle, settle);
}

function answered() {
  if (outcome instanceof Error) throw outcome;
  return outcome;
}
