"""What the HTML reports share: the shell, tables, and data packed for a page's script."""

import base64
import zlib
from collections.abc import Iterable, Sequence
from html import escape

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1d232a; background: #fff;
       max-width: 1100px; margin: 0 auto; padding: 16px min(24px, 3vw) 48px; overflow-wrap: anywhere; }
h1 { font-size: 1.5em; } h2 { font-size: 1.15em; margin-top: 2em; } h3 { font-size: 1em; margin: 12px 0 4px; }
a { color: #0062a3; } .note { color: #59636e; } .problem { color: #b3261e; }
[hidden] { display: none !important; }
button, select, input { font: inherit; max-width: 100%; box-sizing: border-box; }
.bar { display: flex; flex-wrap: wrap; gap: 6px 8px; align-items: center; margin: 8px 0; }
.scroll { overflow: auto; max-height: 560px; margin: 12px 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 10px; text-align: right; border-bottom: 1px solid #e2e6ea; white-space: nowrap; }
th { position: sticky; top: 0; background: #fff; } th:first-child, td:first-child { text-align: left; }
figure { margin: 0; } figcaption, .legend { color: #59636e; font-size: 13px; line-height: 1.35; }
.key { display: inline-block; margin-right: 10px; }
.key i { display: inline-block; width: .8em; height: .8em; margin-right: 4px; outline: 1px solid #8888; }
.chart { max-width: 680px; margin: 8px 0; } .chart svg { display: block; overflow: visible; font-size: 12px; }
"""

SCRIPT = """
const element = id => document.getElementById(id);

// Strings among the children stay text, whatever is in them.
function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(child => child || child === 0));
  return node;
}

async function inflate(text) {
  const bytes = Uint8Array.from(atob(text), character => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const inflateJson = async text => JSON.parse(new TextDecoder().decode(await inflate(text)));
"""


class Markup(str):
    """A table's cell that is HTML already."""


def link(text: object, address: str) -> Markup:
    return Markup(f'<a href="{escape(address)}">{escape(str(text))}</a>')


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]], name: str = "") -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        texts = (cell if isinstance(cell, Markup) else escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    table = f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"
    identity = f' id="{name}"' if name else ""
    return f'<div class="scroll"{identity}>{table}</div>' if body else ""


def legend(colours: Iterable[tuple[str, str]]) -> str:
    keys = (f'<span class="key"><i style="background:{c}"></i>{escape(name)}</span>' for name, c in colours)
    return f'<div class="legend">{"".join(keys)}</div>'


def packed(data: bytes) -> str:
    """For the script's `inflate`. Whatever the data, this holds no markup."""
    return base64.b64encode(zlib.compress(data, 6)).decode()


def html_page(title: str, body: Iterable[str], style: str, script: str) -> str:
    """One self-contained page. `title` is text; `body` is markup that the caller has escaped."""
    lines = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><link rel="icon" href="data:,">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{STYLE}{style}</style></head>",
        f"<body><h1>{escape(title)}</h1>",
        '<noscript class="problem">Parts of this page need JavaScript.</noscript>',
        *body,
        f"<script>{SCRIPT}{script}</script></body></html>\n",
    ]
    return "\n".join(lines)
