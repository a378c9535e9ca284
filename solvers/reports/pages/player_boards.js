// Draws the boards of a recording's player. `run` is what `PlayerData.pack` gives.

const run = data;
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
  next = detail.solved ?? next;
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
    (detail.solved ? "The solved board." : "What happened.") + (count ? ` Pink outlines what was missed: ${count} of its cells.` : "");
}
