"""Samples with their labels, and data files in rmtsym law."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import rmtsym as rs
from rmtsym.cli import main
from rmtsym.cli.datafiles import read_array, read_labelled

X = [[1.5, 2], [3, 4.5], [5, 6], [7, 8]]
PETS = ["cat", "big dog", "cat", "big dog"]
FILES = {
    "pets.csv": "Pets\n\n;a;species;b\n0;1,5;cat;2\n1;3;big dog;4,5\n2;5;cat;6\n3;7;big dog;8\n",
    "usual.csv": "0,1,Label\n1.5,2,0\n3,4.5,1\n5,6,0\n7,8,1\n",
    "bare.txt": "1.5 2 0\n3 4.5 1\n5 6 0\n7 8 1\n",
    "X.csv": "1.5,2\n3,4.5\n5,6\n7,8\n",
    "words.txt": "species\ncat\nbig dog\ncat\nbig dog\n",
    "row.csv": "cat,big dog,cat,big dog\n",
    "ids.csv": "id,kind\n1,cat\n2,big dog\n3,cat\n4,big dog\n",
    "twice.csv": "a,y,class\n1.5,2,0\n3,4,1\n",
    "counted.csv": ",0,1,2\n0,1.5,2,0\n1,3,4.5,1\n",
    "gap.csv": "y,a\ncat,1\n,2\ndog,3\n",
    "slip.csv": "a,y\n1.5,0\n2,l\n3,1\n4,1\n",
    "case.csv": "a,y\n1,cat\n2,Cat\n3,dog\n",
    "first.csv": "abc,cat\n2,dog\n3,cat\n4,dog\n",
    "years.csv": "2020,2021,pet\n1,2,cat\n3,4,cat\n5,6,dog\n7,8,dog\n",
    "same.csv": "a,y\n1,cat\n2,cat\n",
    "two.txt": "5\n7\n",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    np.save("both.npy", np.column_stack([X, [0, 1, 0, 1]]))
    np.savez("set.npz", x=X, Y=PETS, outputs=X, wide=np.transpose(X))
    savemat("set.mat", {"data": X, "target": [[0, 1, 0, 1]], "cells": np.array(PETS, object), "chars": PETS})


@pytest.mark.parametrize(
    ("data", "labels", "y"),
    [
        *(("pets.csv", x, PETS) for x in ("species", "Species", "3", "-2", "pets.csv:species")),
        *(("X.csv", x, PETS) for x in ("words.txt", "row.csv", "ids.csv", "pets.csv:species", "set.npz")),
        ("usual.csv", None, [0, 1, 0, 1]),
        ("bare.txt", "-1", [0, 1, 0, 1]),
        ("both.npy", "3", [0, 1, 0, 1]),
        ("set.npz", None, PETS),
        ("set.npz", "outputs", X),
        ("set.npz:outputs", "X.csv", X),
        ("set.mat", None, [0, 1, 0, 1]),
        ("set.mat", "set.mat:cells", PETS),
        ("set.mat", "chars", PETS),
    ],
)
def test_labels_are_found_where_they_are_said_to_be(data, labels, y):
    found = read_labelled(data, labels)
    assert (found.X.tolist(), found.y.tolist()) == (X, y)


def test_the_note_says_what_was_read_and_skipped():
    assert read_labelled("pets.csv", "species").note == (
        '4 rows and 2 columns; labels from the column "species"; '
        "skipped the title on line 1 and the header on line 3 and the row names in column 1"
    )


@pytest.mark.parametrize(
    ("data", "labels", "cause"),
    [
        ("bare.txt", None, "no column is headed…--labels"),
        ("both.npy", None, "--labels"),
        ("twice.csv", None, "2 columns are headed"),
        ("pets.csv", "kind", 'no column "kind"…"species"'),
        ("pets.csv", "a", "line 4, column 3…'cat'"),
        ("pets.csv", "1", "row names"),
        ("bare.txt", "0", "count from 1 to 3"),
        ("counted.csv", "2", "-3 for the first…-1 for the second"),
        ("gap.csv", None, "line 3, column 1…empty"),
        ("slip.csv", None, "line 3, column 2…'l'"),
        ("case.csv", None, "line 3…'Cat'…line 2"),
        ("first.csv", "2", "line 1, column 1…'abc'"),
        ("years.csv", "-1", "line 1…may be a header"),
        ("same.csv", None, "only one class"),
        ("usual.csv", "words.txt", '"Label" looks like labels'),
        ("X.csv", "two.txt", "4 rows…have 2…transpose"),
        ("set.npz", "wide", "4 rows…have 2…transpose"),
        ("set.npz", "z", 'no array called "z"'),
    ],
)
def test_labels_are_never_guessed(data, labels, cause):
    with pytest.raises(rs.RmtsymError, match=".*".join(map(re.escape, cause.split("…")))):
        read_labelled(data, labels)


@pytest.mark.parametrize("law", ["covariance --population", "mixture --covariances"])
def test_a_law_takes_the_covariance_of_data(law, capsys):
    """The columns have the variances 20/3 and 4/3, whose mean is the first moment."""
    Path("data.csv").write_text("u;v\n1;1\n3;-1\n5;-1\n7;1\n")
    assert main(["law", *law.split(), "cov:data.csv", "--c", "0.5", "--json", "--no-check"]) == 0
    assert json.loads(capsys.readouterr().out)["values"]["moment1"] == pytest.approx(4)


@pytest.mark.parametrize(
    ("line", "matrix", "cause"),
    [
        ("covariance --population", [[1, 2], [2, 1]], "eigenvalue -1, but a covariance"),
        ("mixture --covariances", [[1, 2], [2, 1]], "eigenvalue -1, but a covariance"),
        ("covariance --population", [[4, 2], [1, 4]], "2 in row 1, column 2 and 1 opposite"),
        ("covariance --population", X, "write cov:C.mat"),
        ("mp --plot law.png --overlay", X, "write cov:C.mat"),
    ],
)
def test_a_matrix_that_is_no_covariance_is_refused(line, matrix, cause, capsys):
    savemat("C.mat", {"C": matrix})
    assert main(["law", *line.split(), "C.mat", "--c", "0.5"]) == 2
    assert cause in capsys.readouterr().err


def test_an_accent_may_be_stored_in_either_way(tmp_path):
    (tmp_path / "a.csv").write_text("x,label\n1.5,caf\u00e9\n2.5,tea\n3.5,cafe\u0301\n", "utf-8")
    assert read_labelled(str(tmp_path / "a.csv"), None).y.tolist() == ["café", "tea", "café"]


def test_a_header_alone_is_refused_as_such(tmp_path):
    (tmp_path / "a.csv").write_text("x,label\n")
    with pytest.raises(rs.RmtsymError, match="no data follow the header"):
        read_labelled(str(tmp_path / "a.csv"), None)


TABLE = [[0.5, 2.5, 0], [1.5, 0.5, 0], [2.5, 4.5, 0], [7.5, 1.5, 1], [3.5, 6.5, 1], [5.5, 3.5, 1]]


def with_column(name, place, cells):
    rows = [["a", "b", "label"], *TABLE]
    lines = [[*row[:place], cell, *row[place:]] for row, cell in zip(rows, [name, *cells], strict=True)]
    Path("t.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    return read_labelled("t.csv", None)


@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((x, range(6)) for x in ("sample_id", "idx", "level_0", "id", "Unnamed: 0", "sample")),
        ("No.", range(1, 7)),
        ("PassengerId", [11, 5, 70, 8, 2, 3]),
        ("id", np.arange(6.0)),
        ("id", [f"S{k}" for k in range(6)]),
    ],
)
def test_row_numbers_are_no_feature_wherever_they_stand(name, cells, place):
    found = with_column(name, place, cells)
    assert np.column_stack([found.X, found.y]).tolist() == TABLE
    assert f"the row names in column {place + 1}" in found.note


@pytest.mark.parametrize("cells", [range(6), np.arange(1.0, 7)])
def test_a_column_that_may_number_the_rows_is_named(cells):
    with pytest.raises(rs.RmtsymError, match=r'column 3 \("day"\) counts from'):
        with_column("day", 2, cells)


def test_row_numbers_without_a_header_are_named():
    np.savetxt("t.txt", np.column_stack([range(6), TABLE]))
    with pytest.raises(rs.RmtsymError, match="column 1 counts from 0 to 5"):
        read_labelled("t.txt", "-1")


@pytest.mark.parametrize(
    ("name", "cells"),
    [("day", [1, 2, 3, 4, 6, 5]), ("NO", [4, 9, 2, 7, 1, 30]), ("group_id", [1, 1, 2, 2, 3, 3])],
)
def test_other_whole_numbers_are_a_feature(name, cells):
    assert with_column(name, 0, cells).X[:, 0].tolist() == cells


def test_eigenvalues_and_covariances_may_count():
    k = np.arange(1, 7)
    for values in (k, np.minimum.outer(k, k)):
        np.savetxt("t.txt", values)
        assert read_array("t.txt").tolist() == values.tolist()


@pytest.mark.parametrize("delimiter", [",", " ", "\t", ";"])
@pytest.mark.parametrize(
    "header", ["id,a,b,label", "id a b label", "id,a,b,label,", "Run 3\nid, a, b, label"]
)
def test_the_header_that_numpy_writes_is_used(header, delimiter):
    np.savetxt("t.csv", np.column_stack([range(6), TABLE]), delimiter=delimiter, header=header)
    found = read_labelled("t.csv", None)
    assert (np.column_stack([found.X, found.y]).tolist(), found.features) == (TABLE, ("a", "b"))


@pytest.mark.parametrize("header", ["row by row", "Run 3, final, checked", "a,label"])
def test_another_comment_is_no_header(header):
    np.savetxt("t.csv", TABLE, header=header)
    assert read_labelled("t.csv", "-1").features == ("", "")
