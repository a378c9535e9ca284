"""The JavaScript of a recording's player. `run` is what `PlayerData.pack` gives."""

BOARDS = """
const GROUP_COLOURS = [[253, 231, 37], [94, 201, 98], [33, 145, 140], [59, 82, 139], [68, 1, 84]];
const ROLE_COLOURS = ["#00e5ff", "#ff5252", "#76ff03", "#ffab00", "#ea80fc", "#448aff", "#ffff8d"];
const SCALE = 8, PIXELS = 64 * 64, roles = new Map();

const rows = value => Array.isArray(value) ? value.filter(Array.isArray) : [];
const centre = at => (at + 0.5) * SCALE;
const actionName = ([id, x, y]) =>
  id < 0 ? "not recorded" : id === 0 ? "reset" : id !== 6 ? `key ${id}` : x < 0 ? "click" : `click ${x},${y}`;

function paint(canvas, picture, colourOf) {
  const context = canvas.getContext("2d");
  picture.forEach((value, i) => {
    context.fillStyle = `rgb(${colourOf(value & 15, value >> 4)})`;
    context.fillRect(i % 64 * SCALE, (i >> 6) * SCALE, SCALE, SCALE);
  });
  return context;
}

// A dark line under a light one shows on any colour.
function outline(context, colour, trace) {
  for (const [style, width] of [["#000", 5], [colour, 2.5]]) {
    context.beginPath();
    trace();
    Object.assign(context, {strokeStyle: style, lineWidth: width, lineJoin: "round"});
    context.stroke();
  }
}

function ring(context, action, radius) {
  if (!action || action[0] !== 6 || action[1] < 0) return;
  outline(context, "#fff", () => context.arc(centre(action[1]), centre(action[2]), radius, 0, 2 * Math.PI));
}

function roleColour(role) {
  if (!roles.has(role)) roles.set(role, ROLE_COLOURS[roles.size % ROLE_COLOURS.length]);
  return roles.get(role);
}

function overlayColour(colour, group) {
  const [r, g, b] = run.palette[colour], grey = 0.3 * r + 0.59 * g + 0.11 * b;
  if (group) return GROUP_COLOURS[group - 1].map(channel => 0.85 * channel + 0.15 * grey);
  return [r, g, b].map(channel => 30 + 0.15 * channel + 0.45 * grey);
}

function drawBeliefs(picture, detail, action) {
  const context = paint(element("overlay"), picture, overlayColour);
  const legend = [], scaled = box => box.slice(0, 4).map(n => n * SCALE);
  if (picture.some(value => value >> 4))
    GROUP_COLOURS.forEach((colour, n) => legend.push([n ? n : "group 0, first", `rgb(${colour})`]));
  context.fillStyle = "#d500f999";
  for (const box of rows(detail.mask)) context.fillRect(...scaled([...box, 0, 0, 0, 0]));
  if (rows(detail.mask).length) legend.push(["ignored", "#d500f9"]);
  for (const box of rows(detail.objects).filter(box => box.length > 3))
    outline(context, roleColour(String(box[4])), () => context.rect(...scaled(box)));
  for (const role of new Set(rows(detail.objects).map(box => String(box[4]))))
    legend.push([role, roleColour(role)]);
  outline(context, "#fff", () => rows(detail.path).forEach(([x, y]) => context.lineTo(centre(x), centre(y))));
  rows(detail.plan).forEach(planned => ring(context, planned, 4));
  if (rows(detail.path).length) legend.push(["planned path", "#fff"]);
  const {x, y, width, height} = detail.segment ?? {};
  outline(context, "#fff", () => context.rect(...scaled([x, y, width, height])));
  ring(context, action, 11);
  if (legend.length) element("beliefs").hidden = false;
  element("legend").replaceChildren("What it believed. ", ...legend.map(([name, colour]) =>
    make("span", {className: "key"}, make("i", {style: `background: ${colour}`}), String(name))));
}

function paintBoxes(picture, boxes, colourOf) {
  const within = (i, [x, y, w, h]) => i % 64 >= x && i % 64 < x + w && i >> 6 >= y && i >> 6 < y + h;
  for (const box of rows(boxes)) picture = picture.map((old, i) => within(i, box) ? colourOf(box) : old);
  return picture;
}

// Both boards, with a halo around the cells in which they differ outside the agent's mask.
function drawPrediction(picture, next, detail, isWrong) {
  const predicts = next && Array.isArray(detail.predicted);
  const predicted = paintBoxes(picture, detail.predicted, box => box[4] & 15);
  const differing = predicted.map((value, i) => predicts && isWrong && (value ^ next[i]) & 15 ? 1 : 0);
  const missed = paintBoxes(differing, detail.mask, () => 0), count = missed.filter(Boolean).length;
  for (const [id, board] of [["predicted", predicts && predicted], ["real", next]]) {
    const context = paint(element(id), board || picture, own => board ? run.palette[own] : [238, 240, 242]);
    for (const margin of [5, 0]) missed.forEach((wrong, i) => {
      if (!wrong) return;
      const side = SCALE + 2 * margin;
      context.fillStyle = margin ? "#f0f" : `rgb(${run.palette[board[i] & 15]})`;
      context.fillRect(i % 64 * SCALE - margin, (i >> 6) * SCALE - margin, side, side);
    });
  }
  element("forecast").textContent = predicts ? "What it predicted." : "It predicted nothing here.";
  element("outcome").textContent = !next ? "The recording ends." :
    "What happened." + (count ? ` Pink outlines what was missed: ${count} of its cells.` : "");
}
"""

PLAYER = """
const SHOWN_PLAN = 12, chunks = new Map(), jumps = {};
const LANE_COLOURS = {level: "#0072b2", death: "#b3261e", reset: "#1d232a", surprise: "#d98200"};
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
  const short = value => typeof value === "number" ? value.toFixed(2) : text(value);
  const move = moves[position + 1], {features, weights, tokens} = detail;
  const count = Math.max(...[features, weights].map(list => Array.isArray(list) ? list.length : 0));
  const names = detail.feature_names ?? (count === run.features.length ? run.features : []);
  const lines = [
    ["actions", `${position} of ${moves.length - 1}`], ["level", `${levelAt(position)} of ${run.levels}`],
    ["state", moves[position].state.toLowerCase().replace("_", " ")],
    ["picture", heldFrom === position ? null : `from action ${heldFrom}`],
    ["next action", move && actionName(move.action)], ["its result", move && describeResult(move)],
    ["its prediction", move?.prediction], ["its group", detail.group], ["its reward", move?.reward],
    ["states known", detail.graph_size], ["mode", detail.mode], ["goal", detail.goal],
    ["plan", describePlan(detail)],
    ...Array.from({length: count}, (_, i) => [names[i] ?? `feature ${i + 1}`, [
      features?.[i] != null && short(features[i]), weights?.[i] != null && `weight ${short(weights[i])}`,
    ].filter(Boolean).join(", ")]),
    ["fallback", detail.fallback],
    ["tokens so far", tokens && Object.entries(tokens).map(([kind, n]) => `${n} ${kind}`).join(", ")],
    [detail.reasoned_at === position ? "reasoning" : `reasoning at ${detail.reasoned_at}`, detail.reasoning],
    ["notes", detail.notes],
  ].filter(([, value]) => value != null && value !== "");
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
  if (run.predicts) drawPrediction(picture, next, detail, moves[step + 1]?.prediction === "wrong");
  listFacts(detail, heldFrom);
  document.body.dataset.shown = step;
}

function setPlaying(playing) {
  clearInterval(timer);
  element("play").textContent = playing ? "Pause" : "Play";
  const speed = Number(element("speed").value), jump = Math.ceil(speed / 20);
  if (playing && position === moves.length - 1) show(0);
  const advance = () => position < moves.length - 1 ? show(position + jump) : setPlaying(false);
  timer = playing ? setInterval(advance, 1000 * jump / speed) : null;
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
    <path vector-effect="non-scaling-stroke" stroke="${LANE_COLOURS[kind] ?? "#8a949e"}"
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

function onKey(event) {
  if (event.altKey || event.metaKey || event.ctrlKey) return;
  const move = {ArrowLeft: -1, ArrowRight: 1}[event.key];
  const kind = Object.keys(jumps).find(name => name[0] === event.key.toLowerCase());
  if (move) show(position + move * (event.shiftKey ? 50 : 1));
  else if (kind) jumpTo(kind, event.shiftKey);
  else if (event.key === " ") setPlaying(!timer);  // also on a focused button, which Enter presses
  else return;
  event.preventDefault();
}

inflateJson(run.moves).then(unpacked => {
  moves = unpacked;
  const steps = [...moves.keys()];
  addLane("level", "levels", steps.filter(t => !t || moves[t].opens || levelAt(t) !== levelAt(t - 1)));
  for (const [kind, label] of Object.entries(run.events))
    addLane(kind, label, steps.filter(t => moves[t + 1]?.events.includes(kind)));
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
  document.onkeyup = event => { if (event.key === " ") event.preventDefault(); };
  window.onhashchange = () => show(location.hash.slice(1));
  window.onhashchange();
});
"""
