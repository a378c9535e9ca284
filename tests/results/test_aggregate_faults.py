"""Files from the field: each gives the right figure, or a message that names the doubt."""

import json
import random
import re
import shutil

import numpy as np
import pytest
from aggregate_support import (
    IDS,
    answers,
    bars,
    entry,
    four_puzzles,
    mirror_puzzle,
    truth,
    write,
    write_puzzles,
)
from support import ROOT, run_cli

from arcprio import ArcprioError
from solvers.commands.aggregate import aggregate
from solvers.puzzles.tasks import load_puzzles

PUZZLES = four_puzzles()


def solved(document):
    return {name: figures["solved"] for name, figures in document["methods"].items()}


def said(document):
    return "\n".join(document["notes"] + document["problems"])


def challenges(puzzles):
    return {
        name: {**each, "test": [{"input": pair["input"]} for pair in each["test"]]}
        for name, each in puzzles.items()
    }


def solutions(puzzles):
    return {name: [pair["output"] for pair in each["test"]] for name, each in puzzles.items()}


@pytest.mark.parametrize("source", ["verdicts", "grids", "both"])
def test_the_official_scorers_files_give_its_own_figures(tmp_path, source):
    """arc-agi-benchmarking's scorer (28e67d5) wrote data/scorer/results.json from the files beside it."""
    folder = shutil.copytree(ROOT / "tests/data/scorer", tmp_path / "toy")
    official = json.loads((folder / "results.json").read_text())
    for file in folder.iterdir():
        if source == ("grids" if file.stem == "results" else "verdicts"):
            file.unlink()
    document = aggregate(
        folder, tasks=None if source == "verdicts" else write_puzzles(tmp_path / "set", PUZZLES)
    )
    figures = document["methods"]["toy"]
    assert figures["score"] == 100 * official["score"] / official["total_tasks"] == 62.5
    assert (figures["solved"], figures["verdict_disagreements"], document["complete"]) == (2, [], True)
    assert figures["mean_cost"] == pytest.approx(official["avg_cost_per_task"])
    assert figures["mean_seconds"] == pytest.approx(official["avg_duration_per_task"])


def test_folders_of_categories_are_one_set(tmp_path):
    puzzles = {f"kind{number // 2}_{number % 2}": mirror_puzzle(number) for number in range(24)}
    for name, puzzle in puzzles.items():
        write(tmp_path / "corpus" / name[:-2] / f"{name}.json", puzzle)
    mine = write(tmp_path / "mine.json", answers(puzzles, list(puzzles)[:2]))
    document = aggregate(mine, tasks=tmp_path / "corpus", submission=tmp_path / "out.json")
    assert (document["tasks"], solved(document), document["notes"]) == (24, {"mine": 2}, [])
    assert json.loads((tmp_path / "out.json").read_text()).keys() == puzzles.keys()
    assert load_puzzles(tmp_path / "corpus").puzzles.keys() == puzzles.keys()
    write(tmp_path / "corpus" / "loose.json", mirror_puzzle(0))
    assert len(load_puzzles(tmp_path / "corpus").puzzles) == 25


def test_a_set_that_is_left_out_is_named_and_can_be_asked_for(tmp_path):
    training = {f"{number:08x}": mirror_puzzle(number) for number in range(1, 6)}
    sets = [
        write_puzzles(tmp_path / "data" / "evaluation", PUZZLES),
        write_puzzles(tmp_path / "data" / "training", training),
    ]
    mine = write(tmp_path / "mine.json", answers(PUZZLES | {"00000001": training["00000001"]}, ["00000001"]))
    document = aggregate(mine, tasks=tmp_path / "data")
    assert (document["tasks"], solved(document)) == (4, {"mine": 0})
    assert "training: unused, but holds 1 answered puzzle; --tasks" in said(document)
    both = json.loads(run_cli("aggregate", mine, "--tasks", sets[0], "--tasks", sets[1], "--json").stdout)
    assert (both["tasks"], solved(both)) == (9, {"mine": 1})


def test_kaggles_placeholder_set_is_judged_by_the_solutions_beside_it_or_else_is_unknown(tmp_path):
    placeholder, other = {name: PUZZLES[name] for name in IDS[:2]}, {"11111111": mirror_puzzle(9)}
    write(tmp_path / "data" / "x_test_challenges.json", challenges(placeholder))
    for name, puzzles in (("training", PUZZLES), ("evaluation", other)):
        write(tmp_path / "data" / f"x_{name}_challenges.json", challenges(puzzles))
        write(tmp_path / "data" / f"x_{name}_solutions.json", solutions(puzzles))
    write(tmp_path / "results" / "one.json", answers(placeholder, IDS))
    write(tmp_path / "results" / "other.json", answers(other, other))
    document = aggregate(tmp_path / "results", tasks=tmp_path / "data")
    assert (document["tasks"], solved(document)) == (3, {"one": 2, "other": 1})
    (tmp_path / "data" / "x_training_solutions.json").unlink()
    assert solved(aggregate(tmp_path / "results", tasks=tmp_path / "data")) == {"one": None, "other": 1}
    alone = aggregate(tmp_path / "results" / "one.json", tasks=tmp_path / "data")
    assert (alone["selected"]["solved"], alone["union"]["solved"]) == (None, None)


@pytest.mark.parametrize("fault", ["one solution", "the file"])
def test_every_valid_challenge_is_submitted_whatever_its_solutions_hold(tmp_path, fault):
    tasks = write(tmp_path / "a_challenges.json", challenges(PUZZLES))
    broken = solutions(PUZZLES) | {IDS[0]: truth(PUZZLES, IDS[0])}
    write(tmp_path / "a_solutions.json", broken if fault == "one solution" else "{")
    mine = write(tmp_path / "mine.json", answers(PUZZLES, IDS))
    document = aggregate(mine, tasks=tasks, submission=tmp_path / "s.json")
    assert list(json.loads((tmp_path / "s.json").read_text())) == IDS
    assert "kept without true answers" in document["problems"][0]
    figures = document["methods"]["mine"]
    assert (figures["solved"], figures["tasks_unjudged"]) == (
        (3, 1) if fault == "one solution" else (None, 4)
    )


def test_arckits_bundle_is_two_sets(tmp_path):
    bundle = write(tmp_path / "bundle.json", {"train": {"11111111": mirror_puzzle(9)}, "eval": PUZZLES})
    document = aggregate(write(tmp_path / "mine.json", answers(PUZZLES, IDS[:3])), tasks=bundle)
    assert (document["tasks"], solved(document), document["complete"]) == (4, {"mine": 3}, True)
    assert list(load_puzzles(bundle / "train").puzzles) == ["11111111"]
    with pytest.raises(ArcprioError, match=r"name one of them: .*bundle\.json/eval"):
        load_puzzles(bundle)


def test_attempts_may_be_bare_lists_of_grids_but_a_lone_grid_is_not_misread(tmp_path):
    tasks = write_puzzles(tmp_path / "set", PUZZLES)
    stored = {name: [[[[0]], grid] for grid in grids] for name, grids in solutions(PUZZLES).items()}
    figures = aggregate(write(tmp_path / "mine.json", stored), tasks=tasks)["methods"]["mine"]
    assert (figures["solved"], figures["solved_first_attempt"]) == (4, 0)
    document = aggregate(
        write(tmp_path / "mine.json", stored | {IDS[0]: [truth(PUZZLES, IDS[0])]}), tasks=tasks
    )
    assert solved(document) == {"mine": 3} and IDS[0] in document["problems"][0]


def test_colours_may_be_written_as_text(tmp_path):
    grid = [[str(cell) for cell in row] for row in truth(PUZZLES, IDS[0])]
    mine = write(tmp_path / "mine.json", {IDS[0]: [entry(grid)]})
    assert solved(aggregate(mine, tasks=write_puzzles(tmp_path / "set", PUZZLES))) == {"mine": 1}


def test_wide_grids_are_scored_and_submitted(tmp_path):
    rows = np.random.default_rng(0).integers(10, size=(3, 1, 90))
    pairs = [{"input": row.tolist(), "output": row[:, ::-1].tolist()} for row in rows]
    tasks = write_puzzles(tmp_path / "set", {"wide": {"train": pairs[:2], "test": pairs[2:]}})
    write(tmp_path / "results" / "a.json", {"wide": [entry(pairs[2]["output"])]})
    write(tmp_path / "results" / "b.csv", f"output_id,output\nwide_0,{bars(pairs[2]['output'])}\n")
    document = aggregate(tmp_path / "results", tasks=tasks, report=tmp_path / "r.html")
    assert (solved(document), document["selected"]["solved"]) == ({"a": 1, "b": 1}, 1)


def test_an_id_too_long_for_a_file_name_costs_only_its_own_puzzle(tmp_path):
    found = load_puzzles(
        write(tmp_path / "x.json", {"\u6f22" * 100: mirror_puzzle(9), "\ud800": {}, **PUZZLES})
    )
    assert list(found.puzzles) == IDS and all("200 bytes" in line for line in found.skipped)


def test_150_large_attempts_in_one_cell(tmp_path):
    grids = np.random.default_rng(0).integers(10, size=(149, 30, 30)).tolist()
    cell = " ".join(map(bars, [*grids, truth(PUZZLES, IDS[0])]))
    mine = write(tmp_path / "mine.csv", f"output_id,output\n{IDS[0]}_0,{cell}\n")
    assert solved(aggregate(mine, tasks=write_puzzles(tmp_path / "set", PUZZLES), attempts=150)) == {
        "mine": 1
    }


def test_joined_files_of_grids_may_order_their_columns_differently(tmp_path):
    first, second = (bars(truth(PUZZLES, name)) for name in IDS[:2])
    mine = write(
        tmp_path / "m.csv", f"output_id,output\n{IDS[0]}_0,{first}\noutput,output_id\n{second},{IDS[1]}_0"
    )
    assert solved(aggregate(mine, tasks=write_puzzles(tmp_path / "set", PUZZLES))) == {"m": 2}


A, B, C, D = IDS


@pytest.mark.parametrize(
    ("table", "tasks", "figures", "named"),
    [
        ("task,a fill,1 count-holes,1 max-size,0 sum_up,1 Total,3", 4, {"a": 3}, "count-holes"),
        ("task,a fill,1 crop,0 Average,0.5", 2, {"a": 1}, "Average"),
        (f"task,a,b {A},1,0 {B},1,0 b,task,a 0,{C},1 0,{D},1", 4, {"a": 4, "b": 0}, ""),
        (f",a {A},1 {B},1 ,b {A},0 {B},1", 2, {"a": 2, "b": 1}, ""),
        (f"task,a,,b {A},0,1,0 {B},1,1,0", 2, {"a": 1, "b": 0}, "column 3"),
        (f"id,num_tests,solved,time {A},1,0,0.4 {B},1,1,0.9", 2, {"t": 1}, "num_tests"),
        (f"id,fit,solved {A},1,0 {B},1,1", 2, {"t": 1}, "fit"),
        (f"id,a,b,solved {A},1,0,1 {B},0,0,0", 2, {"a": 1, "b": 0}, "solved"),
        (f"task,a {A},1 {B}, {C}.,n/a", 3, {"a": 1}, "lacks 2 of 3"),
        (f"name,a crop,1 {A},1 {B},0 {C},0", 3, {"a": 1}, "crop"),
    ],
)
def test_verdict_tables(tmp_path, table, tasks, figures, named):
    document = aggregate(write(tmp_path / "t.csv", table.replace(" ", "\n")))
    assert (document["tasks"], solved(document), document["complete"]) == (tasks, figures, True)
    assert named in said(document).replace(str(tmp_path), "")


def test_the_options_that_a_doubt_names_settle_it(tmp_path):
    table = write(tmp_path / "t.csv", "task,a,max\ncount,1,1\ncrop,0,1\n")
    assert solved(aggregate(table)) == {"a": 0}
    tasks = write_puzzles(tmp_path / "set", {"count": mirror_puzzle(0), "crop": mirror_puzzle(1)})
    assert solved(aggregate(table, tasks=tasks, only="a,max")) == {"max": 2, "a": 1}


ROW_LABELS = [*IDS, "12345678", "crop", "max-colour", "count", "Total", "sum rows", "Mean time", "score2",
              "task 7", "id", "solved", "x", "17", "pass@2"]  # fmt: skip
HEADINGS = [
    "a",
    "b",
    "o3 high",
    "max",
    "time",
    "solved",
    "score",
    "n_tests",
    "",
    "x",
    "2",
    "index",
    "Total",
    "cost ($)",
]


@pytest.mark.parametrize("seed", range(10))
def test_every_row_and_column_of_a_verdict_table_is_counted_or_named(tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(30):
        labels, headings = rng.sample(ROW_LABELS, rng.randint(1, 9)), rng.sample(HEADINGS, rng.randint(1, 6))
        cells = {label: {heading: rng.choice("01") for heading in headings} for label in labels}
        order, lines, cut = ["task", *headings], [], rng.randint(1, 12)
        for number, label in enumerate(labels):
            if number == 0 or (number == cut and "" not in headings):  # a second table, joined on
                rng.shuffle(order)
                lines.append(order[:])
            lines.append([cells[label].get(heading, label) for heading in order])
        table = write(tmp_path / "t.csv", "\n".join(map(",".join, lines)))
        try:
            document = aggregate(table, csv=tmp_path / "out" / "o.csv")
        except ArcprioError as error:
            assert "--only" in str(error) or "--tasks" in str(error), lines
            continue
        remarks = [line.replace(str(table), "") for line in document["notes"] + document["problems"]]
        rows_named, columns_named = (
            {word for line in remarks if kind in line.lower() for word in re.split("[:;,] ", line)}
            for kind in ("rows ", "columns ")
        )
        listed = [line.split(",")[0] for line in (tmp_path / "out" / "o.csv").read_text().splitlines()[1:]]
        counted = [label for label in labels if label in listed or label.zfill(8) in listed]
        assert len(counted) == document["tasks"] and set(labels) - set(counted) <= rows_named, lines
        figures = solved(document)
        for heading in set(headings) - {"time", "cost ($)"}:  # which are read as a method's figures
            right = sum(cells[label][heading] == "1" for label in counted)
            if (heading or f"column {order.index(heading) + 1}") not in columns_named:
                assert figures.pop(heading if heading in figures else "t") == right, lines
        assert not figures, lines


@pytest.mark.parametrize("option", ["submission", "csv", "report", "save_weights"])
@pytest.mark.parametrize("read", [True, False])
def test_a_methods_answers_are_never_overwritten_however_they_are_laid_out(tmp_path, option, read):
    # Only a compact submission outside the results is taken for an earlier output.
    separators = (",", ":") if read or option != "submission" else None
    text = json.dumps(answers(PUZZLES, IDS, seed=5), separators=separators) + "\n"
    target = write(tmp_path / ("results" if read else "elsewhere") / "b.json", text)
    write(tmp_path / "results" / "a.json", answers(PUZZLES, IDS))
    with pytest.raises(ArcprioError, match="write to another file"):
        aggregate(tmp_path / "results", tasks=write_puzzles(tmp_path / "set", PUZZLES), **{option: target})
    assert target.read_text() == text


def test_the_list_of_hard_puzzles_is_not_overwritten(tmp_path):
    mine, hard = write(tmp_path / "t.csv", f"task,a\n{A},1\n"), write(tmp_path / "h.txt", A)
    with pytest.raises(ArcprioError, match="write to another file"):
        aggregate(mine, hard=hard, csv=hard)
    assert hard.read_text() == A
