// Filters and orders the table of runs. `data.worstFirst` holds the rows' places, worst first.

const body = element("runs").querySelector("tbody"), played = [...body.rows];

// A term matches whole words only, so that `eta=1` is not found in `eta=10` or `eta=1.5`.
function wholeWords(term) {
  const literal = term.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/, " ");
  return new RegExp(`(?<![\\w.])${literal}(?!\\w|\\.\\d)`, "i");
}

function listRuns() {
  const terms = (element("filter").value.match(/seed\s+\d+|[^\s,]+/gi) ?? []).map(wholeWords);
  const textOf = row => [...row.cells].map(cell => cell.textContent).join(" ");
  const rows = element("worst").checked ? data.worstFirst.map(index => played[index]) : played;
  body.replaceChildren();
  for (const row of rows) {
    if (terms.every(term => term.test(textOf(row)))) body.append(row);
  }
}

window.onpageshow = element("worst").onchange = element("filter").oninput = listRuns;
