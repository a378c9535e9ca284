"""The shell that every HTML report shares."""

from html import escape

PAGE_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1d232a; background: #fff;
       max-width: 1100px; margin: 0 auto; padding: 16px 24px 48px; }
h1 { font-size: 1.5em; } h2 { font-size: 1.15em; margin-top: 2em; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 10px; text-align: right; border-bottom: 1px solid #e2e6ea; }
th:first-child, td:first-child { text-align: left; }
svg { max-width: 100%; } svg text { font: 12px system-ui, sans-serif; }
.note { color: #59636e; }
"""


def html_page(title: str, body: str, style: str = "") -> str:
    """One self-contained page. `title` is text; `body` is markup that the caller has escaped."""
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{PAGE_STYLE}{style}</style></head>\n"
        f"<body><h1>{escape(title)}</h1>\n{body}\n</body></html>\n"
    )
