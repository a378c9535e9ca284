// Steps through a recording: the timeline, the facts and the keys.

const SHOWN_PLAN = 12, chunks = new Map(), jumps = {};
const LANE_COLOURS = {level: "#0072b2", death: "var(--wrong)", reset: "var(--ink)", surprise: "#d98200"};
const DOING_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999"];
const shownFacts = new Set();  // a fact keeps its row once it has had a value
let moves = [], position = 0, timer = null;  // moves[t] led to the picture of step t

async function unpack(index) {
  const pictures = await inflate(run.chunks[index][0]), changes = await inflateJson(run.chunks[index][1]);
  for (let i = PIXELS; i < pictures.length; i++) pictures[i] ^= pictures[i - PIXELS];
  let known = {};
  return {pictures, details: changes.map(change => known = {...known, ...change})};
}

async function stepAt(step) {
  const index = Math.floor(step / run.chunkSteps), offset = step % run.chunkSteps;
  if (!chunks.has(index)) chunks.set(index, unpack(index));
  if (chunks.size > 8) chunks.delete([...chunks.keys()].find(key => key !== index));
  const {pictures, details} = await chunks.get(index), kept = Math.floor(offset / run.stride);
  const picture = pictures.subarray(kept * PIXELS, (kept + 1) * PIXELS);
  return {picture, detail: details[kept], heldFrom: step - offset % run.stride};
}

const levelAt = step => moves[step].levels_completed + (moves[step].state === "WIN" ? 0 : 1);

function describePlan({plan, plan_length}) {
  const shown = rows(plan).slice(0, SHOWN_PLAN), length = Math.max(rows(plan).length, plan_length || 0);
  const rest = length > shown.length ? `; and ${length - shown.length} more, ${length} in all` : "";
  return shown.length ? shown.map(actionName).join("; ") + rest : null;
}

function describeResult(move) {
  const words = {death: "game over", surprise: "a surprise", nothing: "nothing changed"};
  const cleared = move.levels_completed > moves[position].levels_completed && "level cleared";
  return [cleared, ...move.events.map(event => words[event])].filter(Boolean).join(", ");
}

function listFacts(detail, heldFrom) {
  const text = value => typeof value === "object" ? JSON.stringify(value) : String(value);
  const short = value => typeof value === "number" ?
    value.toFixed(value && Math.abs(value) < 0.1 ? 4 : 2) : text(value);
  const move = moves[position + 1], {features, weights, tokens} = detail;
  const count = Math.max(...[features, weights].map(list => Array.isArray(list) ? list.length : 0));
  const names = detail.feature_names ?? (count === run.features.length ? run.features : []);
  const lines = [
    ["actions", `${position} of ${moves.length - 1}`], ["level", `${levelAt(position)} of ${run.levels}`],
    ["state", moves[position].state.toLowerCase().replace("_", " ")],
    ["picture", heldFrom === position ? null : `from action ${heldFrom}`],
    ["next action", move && actionName(move.action)], ["its result", move && describeResult(move)],
    ["cause of death", move?.cause], ["its prediction", move?.prediction], ["its group", detail.group],
    ["ranking", detail.ranked_at == null ? null : `from action ${detail.ranked_at}`],
    ["its reward", move?.reward],
    ["states known", detail.graph_size], ["mode", detail.mode], ["goal", detail.goal],
    ["plan", describePlan(detail)],
    ...Array.from({length: count}, (_, i) => [names[i] ?? `feature ${i + 1}`, [
      features?.[i] != null && short(features[i]), weights?.[i] != null && `weight ${short(weights[i])}`,
    ].filter(Boolean).join(", ")]),
    ["fallback", detail.fallback],
    ["tokens so far", tokens && Object.entries(tokens).map(([kind, n]) => `${n} ${kind}`).join(", ")],
    [detail.reasoned_at === position ? "reasoning" : `reasoning at ${detail.reasoned_at}`, detail.reasoning],
    ["notes", detail.notes],
  ].flatMap(([name, value]) => {
    const row = String(name).replace(/^reasoning.*/, "reasoning"), hasValue = value != null && value !== "";
    if (hasValue) shownFacts.add(row);
    return !shownFacts.has(row) ? [] : [hasValue ? [name, value] : [row, "-"]];
  });
  element("facts").replaceChildren(
    ...lines.flatMap(([name, value]) => [make("dt", {}, text(name)), make("dd", {}, text(value))]));
}

async function show(wanted) {
  const step = position = Math.max(0, Math.min(moves.length - 1, Math.round(wanted) || 0));
  element("scrubber").value = step;
  element("lanes").style.setProperty("--at", percent(step) + "%");
  [...element("levels").children].forEach((button, i) =>
    button.ariaCurrent = i === jumps.level.findLastIndex(start => start <= step));
  const {picture, detail, heldFrom} = await stepAt(step), action = moves[step + 1]?.action;
  const next = run.predicts && action && (await stepAt(step + 1)).picture;
  if (step !== position) return;
  ring(paint(element("game"), picture, colour => run.palette[colour]), action, 11);
  drawBeliefs(picture, detail, action);
  element("after").classList.toggle("solved", Boolean(detail.solved));
  if (run.predicts || detail.solved) drawPrediction(picture, next, detail, moves[step + 1]?.prediction === "wrong");
  listFacts(detail, heldFrom);
  document.body.dataset.shown = step;
  if (!timer) keepAddress();
}

// Browsers limit how often a page may do this, so it waits for a pause.
let addressTimer = null;
function keepAddress() {
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", `#${position}`), 100);
}

function setPlaying(playing) {
  clearInterval(timer);
  element("play").textContent = playing ? "Pause" : "Play";
  const speed = Number(element("speed").value), jump = Math.ceil(speed / 20);
  if (playing && position === moves.length - 1) show(0);
  const advance = () => position < moves.length - 1 ? show(position + jump) : setPlaying(false);
  timer = playing ? setInterval(advance, 1000 * jump / speed) : null;
  if (!playing) keepAddress();
}

const percent = step => 100 * step / Math.max(moves.length - 1, 1);

function jumpTo(kind, backward) {
  const steps = jumps[kind], before = steps.findLast(step => step < position) ?? steps.at(-1);
  if (steps.length) show(backward ? before : steps.find(step => step > position) ?? steps[0]);
}

// The label goes to the next mark, and a click on the lane to the nearest.
function addLane(kind, label, steps) {
  jumps[kind] = steps;
  const lane = make("div", {className: "lane", id: `lane-${kind}`});
  lane.innerHTML = `<svg viewBox="0 0 100 1" preserveAspectRatio="none">
    <path vector-effect="non-scaling-stroke" style="stroke: ${LANE_COLOURS[kind] ?? "#8a949e"}"
    d="${steps.map(step => `M${percent(step)} 0v1`).join("")}"/></svg>`;
  lane.onclick = event => {
    const box = lane.getBoundingClientRect(), at = 100 * (event.clientX - box.left) / box.width;
    const away = step => Math.abs(percent(step) - at);
    if (steps.length) show(steps.reduce((best, step) => away(step) < away(best) ? step : best));
  };
  const onclick = event => jumpTo(kind, event.shiftKey), title = `Go to the next (key ${kind[0]})`;
  const button = make("button", {disabled: !steps.length, title, onclick}, `${label}: ${steps.length}`);
  element("lanes").append(button, lane);
}

// A band with a colour for each thing that the agent was doing.
function addDoingLane() {
  const names = [...new Set(moves.map(move => move.doing).filter(Boolean))];
  if (!names.length) return;
  const colourOf = name => DOING_COLOURS[names.indexOf(name) % DOING_COLOURS.length];
  const spansOf = name => moves.map((move, t) => t && move.doing === name ? `M${t - 1} 0h1v1h-1z` : "").join("");
  const lane = make("div", {className: "lane", id: "lane-doing"});
  lane.innerHTML = `<svg viewBox="0 0 ${moves.length - 1} 1" preserveAspectRatio="none">` +
    names.map(name => `<path fill="${colourOf(name)}" d="${spansOf(name)}"/>`).join("") + "</svg>";
  lane.onclick = event => show((moves.length - 1) * event.offsetX / lane.clientWidth);
  element("lanes").append(make("small", {}, "doing"), lane);
  element("doing").append(...names.map(name =>
    make("span", {className: "key"}, make("i", {style: `background: ${colourOf(name)}`}), name)));
}

function onKey(event) {
  if (event.altKey || event.metaKey || event.ctrlKey || isForControl(event)) return;
  const move = {ArrowLeft: -1, ArrowRight: 1}[event.key];
  const kind = Object.keys(jumps).find(name => name[0] === event.key.toLowerCase());
  if (move) show(position + move * (event.shiftKey ? 50 : 1));
  else if (kind) jumpTo(kind, event.shiftKey);
  else if (event.key === " " && !event.target.closest("button")) setPlaying(!timer);
  else return;
  event.preventDefault();
}

inflateJson(run.moves).then(unpacked => {
  moves = unpacked;
  const steps = [...moves.keys()];
  addLane("level", "levels", steps.filter(t => !t || moves[t].opens || levelAt(t) !== levelAt(t - 1)));
  for (const [kind, label] of Object.entries(run.events))
    addLane(kind, label, steps.filter(t => moves[t + 1]?.events.includes(kind)));
  addDoingLane();
  for (const step of jumps.level) {
    const name = step && moves[step].opens ? "Restart" : `Level ${levelAt(step)}`;
    element("levels").append(make("button", {onclick: () => show(step), title: `From action ${step}`}, name));
  }
  document.body.classList.toggle("predicts", run.predicts);
  element("scrubber").max = moves.length - 1;
  element("scrubber").oninput = event => show(event.target.value);
  element("back").onclick = () => show(position - 1);
  element("forward").onclick = () => show(position + 1);
  element("play").onclick = () => setPlaying(!timer);
  element("speed").onchange = () => setPlaying(Boolean(timer));
  document.onkeydown = onKey;
  window.onhashchange = () => show(location.hash.slice(1));
  window.onhashchange();
});
