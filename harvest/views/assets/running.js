async function follow() {
  const run = await runState(STATE).catch(() => null);
  if (run?.standing === "ended" && reloadOnce()) return;
  if (run && run.standing !== "ended") show(run);
  setTimeout(follow, 1000);
}

function show({ standing, sign, progress }) {
  const crashed = standing === "crashed";
  Object.assign($("standing"), { textContent: standing, className: `pill ${standing}` });
  $("answer").classList.toggle("bad", crashed);
  say("headline", crashed ? "The run did not finish." : "A run is at work on this copy.");
  say("advice", crashed ? "To go on" : "If it is cut short, go on with");
  const since = new Date(1000 * sign).toLocaleString();
  say("silence", crashed ? `It has given no sign since ${since}. What it had fetched is safe.` : "");
  $("promise").hidden = crashed;
  $("rest").hidden = !crashed;
  if (progress && (progress.pages || progress.others)) {
    const fetched = `${counted(progress.pages, "page")} and ${counted(progress.others, "other file")}`;
    say("progress", `It ${crashed ? "had" : "has"} fetched ${fetched}, with ${counted(progress.waiting, "URL")} waiting.`);
  }
}

// A screen reader repeats whatever is written anew.
function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
  $(id).hidden = !text;
}

follow();
