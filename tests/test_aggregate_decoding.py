import json
import random

import pytest

from arcprio import ArcprioError
from solvers.base.decoding import parse_user_json, read_user_json, read_user_text
from solvers.puzzles.grid_json import parse_grid_json
from solvers.puzzles.grids import grid_from_key, key_from_bars, key_from_rows


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_reads_the_same_in_any_encoding(tmp_path, encoding):
    (tmp_path / "a").write_bytes("caf\xe9 \xd7\r\nb\rc\n".encode(encoding))
    assert read_user_text(tmp_path / "a") == "caf\xe9 \xd7\nb\nc\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b'{"a": [1, ', "cut short"),
        (b'{"a": 1,\n b}', "line 2"),
        (b'{"a": 1, "a": 2}', "twice"),
        (b"\x89PNG\0\0\0", "not a text file"),
        (b"[" * 101 + b"]" * 101, "nested"),
        (b"[" * 200_000, "nested"),
        (b"1" * (2 << 20), "larger than the limit of 1 MB"),
    ],
    ids=range(8),
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, content, cause):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(ArcprioError, match=rf"a\.json: .*{cause}"):
        read_user_json(tmp_path / "a.json", 1 << 20)


def test_nesting_up_to_the_limit_and_brackets_in_strings_are_read():
    for text in ("[" * 100 + "]" * 100, json.dumps(["[" * 500 + "]" * 500])):
        assert parse_user_json(text, "x") == json.loads(text)


@pytest.mark.parametrize(
    "rows",
    [None, [], [[]], [[None]], [[1], [1, 2]], [[0] * 256], [[0]] * 256, [[10]], [[-1]], [[1.5]], [["1"]],
     ["12"], [1, 2],     [[[1]]], "words", {"a": 1}, [{}], [[float("nan")]], [[1e999]]],
)  # fmt: skip
def test_what_is_no_grid(rows):
    assert key_from_rows(rows) is None


def test_every_notation_gives_the_same_grid():
    assert grid_from_key(key_from_bars("|320|781|")).tolist() == [[3, 2, 0], [7, 8, 1]]
    assert (
        key_from_rows([[3.0, 2, 0], [7, 8, 1]]) == key_from_bars("|320|781|") != key_from_bars("|32|07|81|")
    )


def with_lists(value):
    if isinstance(value, bytes):
        return grid_from_key(value).tolist()
    if isinstance(value, dict):
        return {key: with_lists(each) for key, each in value.items()}
    return [with_lists(each) for each in value] if isinstance(value, list) else value


def outcome(parse, text):
    try:
        return repr(with_lists(parse(text, "x")))
    except ArcprioError as error:
        return str(error)


def test_the_fast_parser_agrees_with_the_plain_one_on_damaged_files():
    document = [{"a": [[1, 2], [3, 4]], "b c": ":[[5]]", "d": {"e": [[0]]}, "f": [[[6]]], "g": [[7], [8, 9]]}]
    assert isinstance(parse_grid_json(json.dumps(document), "x")[0]["a"], bytes)
    rng = random.Random(0)
    for _ in range(3000):
        text = list(json.dumps(document, indent=rng.choice([None, 1])))
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(text))
            text[at : at + rng.randrange(2)] = rng.choice([*'[]{},:" 1\\-', "", "NaN", "Infinity"])
        assert outcome(parse_grid_json, "".join(text)) == outcome(parse_user_json, "".join(text))
