"""The part of an aggregation's page that finds a puzzle, and draws it beside every method's attempts."""

import json
from collections.abc import Sequence
from typing import Any

from arcprio import Array
from solvers.puzzles.grids import GridKey, grid_from_key
from solvers.reports.page import packed
from solvers.results.scoring.judging import Aggregation

MAX_GALLERY_CHARACTERS = 100_000_000
GALLERY_STYLE = """
#found { display: flex; flex-wrap: wrap; gap: 0 12px; max-height: 7.5em; overflow: auto; position: relative; }
#found a { font-family: monospace; padding: 2px; }
#found [aria-current=true] { background: #0072b2; color: #fff; }
#puzzle { min-height: 70vh; } #puzzle h3 { font-size: 1.1em; } h4 { margin: 14px 0 4px; }
.grids { display: flex; flex-wrap: wrap; gap: 8px 12px; align-items: flex-start; margin-bottom: 10px; }
.pair { display: flex; gap: 4px; max-width: 100%; } .pair figure { min-width: 0; }
#puzzle canvas { display: block; } .pair canvas { max-width: 100%; }
.attempt { padding: 4px; border: 2px solid #c8ced4; flex: 0 1 min-content; min-width: 150px; }
.attempt.right { border-color: #009e73; } .attempt.wrong { border-color: #b3261e; }
.attempt b { display: block; } .right b { color: #00694c; } .wrong b { color: #b3261e; }
.attempt.own { background: #fff3cf; } .attempt:has(pre) { flex-basis: 380px; }
pre { margin: 4px 0 0; max-height: 16em; overflow: auto; font-size: 12px; white-space: pre-wrap; }
"""

GALLERY_MARKUP = """
<h2 id="puzzles">Puzzles</h2>
<form class="bar" id="query">
  <input id="search" type="search" placeholder="Find by id" aria-label="Find a puzzle by id" size="14">
  <select id="show" aria-label="Which puzzles"></select><select id="method" aria-label="Method"></select>
  <button type="button" id="previous" aria-label="Previous puzzle">&larr;</button>
  <button type="button" id="next" aria-label="Next puzzle">&rarr;</button>
  <span id="count" class="note" role="status"></span>
</form>
<nav id="found" aria-label="Puzzles found"></nav><section id="puzzle"></section>
"""

DRAWING = """
// The colours of ARC's own testing interface, which are not those of the games.
const COLOURS = "000000 0074D9 FF4136 2ECC40 FFDC00 AAAAAA F012BE FF851B 7FDBFF 870C25".split(" ");
const sizeOf = grid => `${grid.length} by ${grid[0].length}`;
const countOf = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function drawGrid(grid, widest, crossed = [], truth = grid) {
  const cell = Math.max(6, Math.min(22, Math.floor(widest / Math.max(grid.length, grid[0].length))));
  const canvas = make("canvas", {width: 2 * cell * grid[0].length, height: 2 * cell * grid.length,
    role: "img", ariaLabel: `${sizeOf(grid)} grid`, style: `width: ${cell * grid[0].length}px`});
  const context = canvas.getContext("2d");
  context.fillStyle = "#555";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(2 * cell, 2 * cell);
  grid.forEach((row, y) => [...row].forEach((colour, x) => {
    context.fillStyle = "#" + COLOURS[colour];
    context.fillRect(x, y, 1 - 1 / cell, 1 - 1 / cell);
  }));
  const crosses = new Path2D(crossed.map(([y, x]) => `M${x + 0.2} ${y + 0.2}l.6 .6m0 -.6l-.6 .6`).join(""));
  for (const [strokeStyle, lineWidth] of [["#000", 0.3], ["#fff", 0.15]])
    Object.assign(context, {strokeStyle, lineWidth}).stroke(crosses);
  canvas.onmousemove = event => {
    const side = canvas.clientWidth / grid[0].length;
    const [y, x] = [event.offsetY, event.offsetX].map(at => Math.floor(at / side));
    if (grid[y]?.[x]) canvas.title = describeCell(grid, truth, [y, x]);
  };
  return canvas;
}

const describeCell = (grid, truth, [y, x]) => `row ${y + 1}, column ${x + 1} is ${grid[y][x]}` +
  (grid[y][x] === truth[y][x] ? "" : `, not ${truth[y][x]}`);
const figureOf = (grid, caption, widest) =>
  grid && make("figure", {}, drawGrid(grid, widest), make("figcaption", {}, `${caption}, ${sizeOf(grid)}`));

function attemptCard({grid, lack, by, selected, programs}, truth, method) {
  const comparable = grid && truth && sizeOf(grid) === sizeOf(truth), wrong = [];
  if (comparable)
    grid.forEach((row, y) => [...row].forEach((c, x) => c === truth[y][x] || wrong.push([y, x])));
  const right = comparable && !wrong.length;
  const verdict = lack ?? (!truth ? "not judged" : right ? "right" : comparable ?
    `wrong in ${countOf(wrong.length, "cell")}` : `wrong size: ${sizeOf(grid)}, not ${sizeOf(truth)}`);
  const own = by.some(([name]) => name === method), judged = !grid || !truth ? "" : right ? "right" : "wrong";
  const cells = wrong.slice(0, 3).map(at => describeCell(grid, truth, at)).join("; ");
  return make("figure", {className: `attempt ${judged} ${own ? "own" : ""}`},
    grid && drawGrid(grid, 240, wrong, comparable ? truth : grid),
    make("figcaption", {}, make("b", {}, verdict + (selected ? "; selected" : "")),
      by.map(([name, number]) => number ? `${name}\\u00a0#${number}` : name).join(", "),
      cells && make("div", {}, cells + (wrong.length > 3 ? `; and ${wrong.length - 3} more` : "")),
      ...Object.entries(programs ?? {}).map(([source, name]) =>
        make("details", {open: true}, make("summary", {}, `Program of ${name}`), make("pre", {}, source)))));
}

function puzzleView(puzzle, method) {
  const status = `solved by ${puzzle.solvers.join(", ") || "no method"}` +
    (puzzle.unjudged.length ? `; nothing judges ${puzzle.unjudged.join(", ")}` : "");
  const row = (...figures) => make("div", {className: "grids"}, ...figures);
  const pair = (given, output, name, widest) =>
    make("div", {className: "pair"}, figureOf(given, "input", widest), figureOf(output, name, widest));
  const rank = card => card.classList.contains("own") ? 0 : card.classList.contains("right") ? 1 : 2;
  return [
    make("h3", {}, puzzle.id), gallery.judged.length ? make("p", {className: "note"}, status) : "",
    puzzle.tests ? "" : make("p", {}, "This page is full. To see this puzzle, name it with --hard."),
    row(...(puzzle.train ?? []).map(([given, output]) => pair(given, output, "output", 150))),
    ...(puzzle.tests ?? []).flatMap(({input, truth, attempts}, index) => [
      make("h4", {}, `Test input ${index + 1}`), row(pair(input, truth, "true output", 240)),
      row(...attempts.map(each => attemptCard(each, truth, method)).sort((a, b) => rank(a) - rank(b)))]),
  ];
}
"""

FINDING = """
let gallery, found = [], asked = {};
const QUESTIONS = {
  all: ["All puzzles", () => true],
  hard: ["The hard puzzles", puzzle => puzzle.hard],
  fails: ["Failed by", (puzzle, method) => ![...puzzle.solvers, ...puzzle.unjudged].includes(method)],
  solves: ["Solved by", (puzzle, method) => puzzle.solvers.includes(method)],
  unique: ["Solved only by", ({solvers}, method) => solvers.length === 1 && solvers[0] === method],
  unsolved: ["Solved by no method", puzzle => !puzzle.solvers.length],
};
const addressOf = changes => "#" + new URLSearchParams({...asked, ...changes});
const ask = changes => { history.replaceState(null, "", addressOf(changes)); answer(); };

// The address holds the question, so any view can be linked to.
function answer() {
  const hash = location.hash.slice(1).replace(/^puzzle-/, "puzzle=");
  const hasHard = gallery.puzzles.some(puzzle => puzzle.hard);
  const first = {show: !hash && hasHard ? "hard" : "all", method: gallery.judged[0] ?? ""};
  asked = {...first, search: "", puzzle: "", ...Object.fromEntries(new URLSearchParams(hash))};
  const [, matches] = QUESTIONS[asked.show] ?? QUESTIONS.all, part = asked.search.trim().toLowerCase();
  const byMethod = matches.length === 2;
  found = gallery.puzzles.filter(each => each.id.toLowerCase().includes(part) && matches(each, asked.method));
  const shown = found.find(puzzle => puzzle.id === asked.puzzle) ?? found[0];
  for (const name of ["search", "show", "method"]) element(name).value = asked[name];
  element("method").hidden = !byMethod;
  element("count").textContent = shown ?
    `${found.indexOf(shown) + 1} of ${countOf(found.length, "puzzle")}` : "No puzzle matches.";
  element("found").replaceChildren();
  for (const {id} of found) element("found").append(make("a",
    {href: addressOf({puzzle: id}), ariaCurrent: id === shown.id, tabIndex: id === shown.id ? 0 : -1}, id));
  element("found").scrollTop = element("found").querySelector("[aria-current=true]")?.offsetTop - 24;
  element("puzzle").replaceChildren(...shown ? puzzleView(shown, byMethod ? asked.method : null) : []);
  asked.puzzle = shown?.id ?? "";
}

function step(by) {
  const index = found.findIndex(puzzle => puzzle.id === asked.puzzle) + by;
  if (found[index]) ask({puzzle: found[index].id});
}

inflateJson(packedGallery).then(unpacked => {
  gallery = unpacked;
  for (const [name, [text]] of Object.entries(QUESTIONS))
    if (gallery.judged.length || name === "all") element("show").add(new Option(text, name));
  for (const name of gallery.judged) element("method").add(new Option(name, name));
  element("search").oninput = event => ask({search: event.target.value, show: "all", puzzle: ""});
  for (const name of ["show", "method"])
    element(name).onchange = event => ask({[name]: event.target.value, search: "", puzzle: ""});
  element("query").onsubmit = event => event.preventDefault();
  element("previous").onclick = () => step(-1);
  element("next").onclick = () => step(1);
  document.onkeydown = event => {
    const by = {ArrowLeft: -1, ArrowRight: 1}[event.key];
    if (by && !event.altKey && !event.metaKey && !event.target.matches("input, select, .scroll")) step(by);
  };
  window.onhashchange = () => {
    answer();
    if (!location.hash) return;
    element("next").focus({preventScroll: true});
    element("puzzles").scrollIntoView();
  };
  window.onhashchange();
});
"""


def gallery_script(result: Aggregation, hard: Sequence[str]) -> str:
    """Hard puzzles come first, and so keep their grids if the page fills up."""
    entries, size, is_hard = [], 0, set(hard)
    for puzzle_id in dict.fromkeys([*hard, *result.table.input_counts]):
        solvers = [name for name, solved in result.solved.items() if puzzle_id in solved]
        answering = (name for name in result.standings if puzzle_id in result.table.methods[name].attempts)
        unjudged = [name for name in answering if puzzle_id not in result.standings[name].shares]
        entry = {"id": puzzle_id, "solvers": solvers, "unjudged": unjudged, "hard": puzzle_id in is_hard}
        grids = grids_of(result, puzzle_id) if size < MAX_GALLERY_CHARACTERS else {}
        entries.append(json.dumps(entry | grids))
        size += len(entries[-1])
    text = f'{{"judged": {json.dumps(list(result.standings))}, "puzzles": [{",".join(entries)}]}}'
    return f'const packedGallery = "{packed(text.encode())}";{DRAWING}{FINDING}'


def digit_rows(grid: Array | GridKey) -> list[str]:
    cells = grid_from_key(grid) if isinstance(grid, GridKey) else grid
    digits, width = (cells + ord("0")).tobytes().decode(), cells.shape[1]
    return [digits[start : start + width] for start in range(0, len(digits), width)]


def grids_of(result: Aggregation, puzzle_id: str) -> dict[str, Any]:
    puzzle, truths = result.table.puzzle_set.puzzles.get(puzzle_id), result.table.truths.get(puzzle_id)
    tests = [
        {
            "input": digit_rows(puzzle.test_inputs[index]) if puzzle else None,
            "truth": digit_rows(truths[index]) if truths else None,
            "attempts": attempt_cards(result, puzzle_id, index),
        }
        for index in range(result.table.input_counts[puzzle_id])
    ]
    return {"train": [list(map(digit_rows, pair)) for pair in puzzle.train] if puzzle else [], "tests": tests}


def attempt_cards(result: Aggregation, puzzle_id: str, index: int) -> list[dict[str, Any]]:
    """Each distinct grid once, with all who gave it, the selected first; then each way of giving none."""
    cards: dict[GridKey | str, dict[str, Any]] = {}
    for name in dict.fromkeys([*result.standings, *result.table.methods]):
        method = result.table.methods[name]
        slots = sorted(method.attempts.get(puzzle_id, {}).items())
        counted = [(number, each) for (at, number), each in slots if at == index and number < result.attempts]
        for number, attempt in counted:
            lack = "malformed: not a grid" if attempt.malformed else "blank"
            card = cards.setdefault(attempt.grid or lack, {"by": [], "programs": {}})
            card["by"].append([name, number + 1])
            if attempt.program:
                card["programs"].setdefault(attempt.program, name)
        if not counted:
            share = method.verdicts.get(puzzle_id)
            lack = "no answer" if share is None else f"no grid, but a stored verdict: {share:.0%} right"
            cards.setdefault(lack, {"by": []})["by"].append([name, None])
    chosen = result.choices[puzzle_id, index]
    return [
        cards[key]
        | ({"lack": key} if isinstance(key, str) else {"grid": digit_rows(key), "selected": key in chosen})
        for key in sorted(cards, key=lambda key: (isinstance(key, str), key not in chosen))
    ]
