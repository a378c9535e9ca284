"""The HTML player of a recording: one page, with nothing to fetch."""

from collections.abc import Sequence
from html import escape
from typing import Any

from arcprio import FEATURE_NAMES, PALETTE
from solvers.reports.bench_page import bench_table_html
from solvers.reports.page import html_page
from solvers.reports.player_data import PlayerData
from solvers.reports.run_text import LEVEL_COLUMNS, describe_run, level_rows, run_title
from solvers.runs.loop import RunResult
from solvers.runs.recorder import strict_json

PLAYER_STYLE = """
h1 { margin: 0; } p { margin: 6px 0; }
#views { display: flex; flex-wrap: wrap; gap: 16px; margin-top: 12px; }
figure { margin: 0; flex: 0 1 384px; } figcaption { color: #59636e; font-size: 13px; }
canvas { display: block; width: 100%; outline: 1px solid #c8ced4; margin-bottom: 6px; }
#facts { flex: 1 1 240px; margin: 0; display: grid; grid-template-columns: auto 1fr; gap: 2px 10px;
         align-content: start; font-size: 14px; min-height: 420px; font-variant-numeric: tabular-nums; }
dt { color: #59636e; } dd { margin: 0; overflow-wrap: anywhere; }
#controls { display: flex; flex-wrap: wrap; gap: 8px; align-items: center; margin-top: 10px; }
#track { flex: 1 1 300px; } #scrubber { width: 100%; margin: 0; } #play { width: 5em; }
#marks { position: relative; height: 22px; margin: 0 8px; }
#marks button { position: absolute; transform: translateX(-50%); padding: 0 3px; font-size: 11px; }
.swatch { display: inline-block; width: .8em; height: .8em; margin: 0 3px 0 8px; outline: 1px solid #888; }
"""

PLAYER_MARKUP = """
<div id="controls">
  <button id="back" aria-label="One action back">&larr;</button><button id="play">Play</button>
  <button id="forward" aria-label="One action on">&rarr;</button>
  <select id="speed" aria-label="Actions a second">
    <option value="4">4/s</option><option value="20" selected>20/s</option><option value="200">200/s</option>
  </select>
  <div id="track"><input id="scrubber" type="range" min="0" value="0" aria-label="Actions so far">
  <div id="marks"></div></div>
</div>
<div id="views">
  <figure><canvas id="game" width="512" height="512"></canvas>
    <figcaption>What the agent saw. A ring marks its next click.</figcaption></figure>
  <figure id="beliefs" hidden><canvas id="overlay" width="512" height="512"></canvas>
    <figcaption id="legend"></figcaption></figure>
  <dl id="facts"></dl>
</div>
<noscript>The player needs JavaScript.</noscript>
"""

PLAYER_SCRIPT = """
const element = id => document.getElementById(id);
const run = JSON.parse(element("run").textContent);
const GROUP_COLOURS = [[253, 231, 37], [94, 201, 98], [33, 145, 140], [59, 82, 139], [68, 1, 84]];
const ROLE_COLOURS = ["#00e5ff", "#ff5252", "#76ff03", "#ffab00", "#ea80fc", "#448aff", "#ffff8d"];
const SCALE = 8, PIXELS = 64 * 64;
const roles = new Map(), chunks = new Map();
let position = 0, timer = null;

async function inflate(text) {
  const bytes = Uint8Array.from(atob(text), character => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function unpack(index) {
  const [pictures, text] = await Promise.all(run.chunks[index].map(inflate));
  for (let i = PIXELS; i < pictures.length; i++) pictures[i] ^= pictures[i - PIXELS];
  const {facts, changes} = JSON.parse(new TextDecoder().decode(text));
  let known = {};
  return {pictures, facts, details: changes.map(change => known = {...known, ...change})};
}

function chunkAt(index) {
  if (!chunks.has(index)) chunks.set(index, unpack(index));
  if (chunks.size > 8) chunks.delete([...chunks.keys()].find(key => key !== index));
  return chunks.get(index);
}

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
  element("legend").replaceChildren("What it believed.", ...legend.map(([name, colour]) => {
    const entry = document.createElement("span"), swatch = document.createElement("span");
    swatch.className = "swatch";
    swatch.style.background = colour;
    entry.style.display = "inline-block";
    entry.append(swatch, String(name));
    return entry;
  }));
}

function listFacts(fact, detail, heldFrom) {
  const short = value => typeof value === "number" ? value.toFixed(2) : JSON.stringify(value);
  const plan = rows(detail.plan), {features, weights} = detail;
  const lines = [
    ["actions", `${position} of ${run.count - 1}`],
    ["levels cleared", fact.levels],
    ["state", fact.state.toLowerCase().replace("_", " ")],
    ["picture", heldFrom === position ? null : `from action ${heldFrom}`],
    ["next action", fact.action && actionName(fact.action)],
    ["its group", detail.group], ["its reward", detail.reward], ["states known", detail.graph_size],
    ["mode", detail.mode], ["goal", detail.goal],
    ["plan", plan.slice(0, 12).map(actionName).join("; ") + (plan.length > 12 ? "; ..." : "")],
    ...run.features.map((name, i) => [name, [
      Array.isArray(features) && short(features[i]), Array.isArray(weights) && `weight ${short(weights[i])}`,
    ].filter(Boolean).join(", ")]),
  ].filter(([, value]) => value != null && value !== "");
  element("facts").replaceChildren(...lines.flatMap(line => ["dt", "dd"].map((tag, i) =>
    Object.assign(document.createElement(tag), {textContent: line[i]}))));
}

async function show(wanted) {
  const step = position = Math.max(0, Math.min(run.count - 1, Math.round(wanted) || 0));
  element("scrubber").value = step;
  const chunk = await chunkAt(Math.floor(step / run.chunkSteps));
  if (step !== position) return;
  const offset = step % run.chunkSteps, kept = Math.floor(offset / run.stride);
  const picture = chunk.pictures.subarray(kept * PIXELS, (kept + 1) * PIXELS);
  const fact = chunk.facts[offset], detail = chunk.details[kept];
  ring(paint(element("game"), picture, colour => run.palette[colour]), fact.action, 11);
  drawBeliefs(picture, detail, fact.action);
  listFacts(fact, detail, step - offset % run.stride);
  document.body.dataset.shown = step;
}

function setPlaying(playing) {
  clearInterval(timer);
  element("play").textContent = playing ? "Pause" : "Play";
  const speed = Number(element("speed").value), jump = Math.ceil(speed / 20);
  if (playing && position === run.count - 1) show(0);
  const advance = () => position < run.count - 1 ? show(position + jump) : setPlaying(false);
  timer = playing ? setInterval(advance, 1000 * jump / speed) : null;
}

element("scrubber").max = run.count - 1;
element("scrubber").oninput = event => show(event.target.value);
element("back").onclick = () => show(position - 1);
element("forward").onclick = () => show(position + 1);
element("play").onclick = () => setPlaying(!timer);
element("speed").onchange = () => setPlaying(Boolean(timer));
for (const [step, name] of run.marks) {
  const mark = document.createElement("button");
  Object.assign(mark, {textContent: name, onclick: () => show(step)});
  mark.title = name === "restart" ? "The game restarts" : `Level ${name} is cleared at action ${step}`;
  mark.style.left = `${100 * step / (run.count - 1)}%`;
  element("marks").append(mark);
}
document.onkeydown = event => {
  const move = {ArrowLeft: -1, ArrowRight: 1}[event.key];
  const toggle = event.key === " " && event.target.tagName !== "BUTTON";
  if (event.altKey || event.metaKey || !(move || toggle)) return;
  event.preventDefault();
  move ? show(position + move * (event.shiftKey ? 50 : 1)) : setPlaying(!timer);
};
window.onhashchange = () => show(location.hash.slice(1));
window.onhashchange();
"""


def player_page(data: PlayerData, result: RunResult, notes: Sequence[str]) -> str:
    run: dict[str, Any] = data.pack() | {"palette": PALETTE.tolist(), "features": FEATURE_NAMES}
    remarks = [*notes, "this recording holds no frames"] if not data.has_frames else list(notes)
    if run["stride"] > 1:
        remarks.append(f"to keep this page small, only one picture in {run['stride']} is shown")
    body = [
        f"<p>{escape(describe_run(result))}</p>",
        *(f'<p class="note">Note: {escape(remark)}.</p>' for remark in remarks),
        PLAYER_MARKUP,
        bench_table_html((list(LEVEL_COLUMNS), [list(map(str, row)) for row in level_rows(result)])),
        # Whatever came from the recording is packed, so this JSON holds no markup.
        f'<script id="run" type="application/json">{strict_json(run)}</script>',
        f"<script>{PLAYER_SCRIPT}</script>",
    ]
    return html_page(run_title(result), "\n".join(body), PLAYER_STYLE)
