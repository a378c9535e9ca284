"""The HTML player of a recording: one page, with nothing to fetch."""

from collections.abc import Sequence
from html import escape

from arcprio import FEATURE_NAMES, PALETTE
from solvers.reports.page import html_page, html_table
from solvers.reports.player_data import PlayerData
from solvers.reports.player_script import BOARDS, PLAYER
from solvers.reports.run_text import describe_run, level_table, run_title
from solvers.runs.loop import RunResult
from solvers.runs.recorder import strict_json

STYLE = """
h1 { margin: 0; font-size: 1.3em; } p { margin: 4px 0; } #play { width: 5em; } #levels { display: contents; }
[aria-current=true] { background: #0072b2; color: #fff; border: 2px solid #0072b2; border-radius: 3px; }
#lanes { display: grid; grid-template-columns: auto 1fr; gap: 2px 12px; margin-right: 8px; }
#lanes button { font-size: 12px; text-align: left; white-space: nowrap; padding: 1px 4px; }
#scrubber { grid-column: 2; width: calc(100% + 16px); max-width: none; margin: 0 -8px; }
.lane { position: relative; background: #f3f5f7; cursor: pointer; }
.lane svg { position: absolute; width: 100%; height: 100%; overflow: visible; stroke-width: 2; }
#lane-nothing svg { stroke-width: 1; }
.lane::after { content: ""; position: absolute; inset: -1px auto -1px var(--at);
               width: 1px; background: #0a6; }
#views { display: flex; flex-wrap: wrap; gap: 16px; margin-top: 12px; align-items: flex-start; }
#boards { flex: 0 1 660px; display: grid; grid-template-columns: 1fr 1fr; gap: 8px 12px; }
#boards:has(#beliefs[hidden]) > :first-child { grid-column: span 2; max-width: 400px; }
canvas { display: block; width: 100%; outline: 1px solid #c8ced4; margin-bottom: 4px; }
#facts { flex: 1 1 280px; margin: 0; display: grid; grid-template-columns: 7.5em 1fr; gap: 2px 10px;
         align-content: start; font-size: 14px; min-height: 340px; font-variant-numeric: tabular-nums; }
@media (min-width: 800px) {
  .predicts #boards { flex-basis: 100%; grid-template-columns: repeat(4, 1fr); }
  .predicts #facts { grid-template-columns: repeat(2, 7.5em 1fr); min-height: 180px; }
}
body:not(.predicts) .prediction { display: none; }
dt { color: #59636e; } dd { margin: 0; white-space: pre-wrap; max-height: 20em; overflow: auto; }
"""

MARKUP = """
<div class="bar">
  <button id="back" aria-label="One action back">&larr;</button><button id="play">Play</button>
  <button id="forward" aria-label="One action on">&rarr;</button>
  <select id="speed" aria-label="Actions a second">
    <option value="4">4/s</option><option value="20" selected>20/s</option><option value="200">200/s</option>
  </select>
  <span id="levels"></span>
</div>
<div id="lanes"><input id="scrubber" type="range" min="0" value="0" aria-label="Actions so far"></div>
<div id="views">
  <div id="boards">
    <figure><canvas id="game" width="512" height="512"></canvas>
      <figcaption>What the agent saw. A ring marks its next click.</figcaption></figure>
    <figure id="beliefs" hidden><canvas id="overlay" width="512" height="512"></canvas>
      <figcaption id="legend"></figcaption></figure>
    <figure class="prediction"><canvas id="predicted" width="512" height="512"></canvas>
      <figcaption id="forecast"></figcaption></figure>
    <figure class="prediction"><canvas id="real" width="512" height="512"></canvas>
      <figcaption id="outcome"></figcaption></figure>
  </div>
  <dl id="facts"></dl>
</div>
<p class="note">Space plays. The arrows step, by 50 with Shift. L, D, R, S and N go to the next level, death,
reset, surprise and action that did nothing; with Shift, to the one before.</p>
"""


def player_page(data: PlayerData, result: RunResult, notes: Sequence[str]) -> str:
    run = data.pack()
    run.update(palette=PALETTE.tolist(), features=FEATURE_NAMES, levels=result.level_count or "?")
    remarks = [*notes, "this recording holds no frames"] if not data.has_frames else list(notes)
    if run["stride"] > 1:
        remarks.append(f"to keep this page small, it has one picture in {run['stride']}, and no predictions")
    body = [
        f"<p>{escape(describe_run(result))}</p>",
        f'<p class="problem">{escape(result.error)}</p>' if result.error else "",
        *(f'<p class="note">Note: {escape(remark)}.</p>' for remark in remarks),
        MARKUP,
        html_table(*level_table(result, data.level_totals(result))),
    ]
    # Whatever came from the recording is packed, so this JSON holds no markup.
    return html_page(run_title(result), body, STYLE, f"const run = {strict_json(run)};{BOARDS}{PLAYER}")
