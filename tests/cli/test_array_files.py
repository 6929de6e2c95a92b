"""Arrays from text and binary files: the right numbers, or a message with the place and the cause."""

import io
import re
import zipfile

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

import rmtsym as rs
from rmtsym.cli.datafiles import is_data_file, read_array
from rmtsym.cli.files import cells

C = [[2.5, -1], [-1, 3]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, name="C.csv"):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return read_array(name).tolist()


def refused(cause):
    return pytest.raises(rs.RmtsymError, match=".*".join(map(re.escape, cause.split("…"))))


@pytest.mark.parametrize(
    "text",
    [
        "2.5,-1\n-1,3\n",
        "\ufeff2.5;-1\r\n-1;3;\r\n;;\r\n",
        "2.5,-1\r-1,3\r",
        '"2.5"\t"-1"\n \n-1\t3',
        "# C\n2.5 -1\n-1  3. # last\n",
        "2,5;−1\n−1;3\n",
        "2,5 -1\n-1 3,0\n",
        '"2,5",-1\n-1,3\n',
        "sep=;\na;b\n2,5;-1\n-1;3\n",
        "Run 3; final, checked\n\na,b\n2.5,-1\n-1,3\n",
        "Covariance,\n,\n2.5,-1,\n-1,3,\n",
        "2024\na,b\ncm,cm\n2.5, -1\n-1, 3\n",
        '"two\nlines",b\n2.5,-1\n-1,3\n',
        "Run 3, final, checked\n,a,b\n0,2.5,-1\n1,-1,3\n",
        "400nm,410nm\n2.5,-1\n-1,3\n",
        ",0,1\n0,2.5,-1\n1,-1,3\n",
        ",a,b\na,2.5,-1\nb,-1,3\n",
        ",Unnamed: 0,a,b\n0,7,2.5,-1\n1,4,-1,3\n",
        '"V1" "V2"\n"1" 2.5 -1\n"2" -1 3\n',
        "V1,V2\n1,2.5,-1\n2,-1,3\n",
        ";;\n;a;b\n;2,5;-1\n;-1;3\n",
        "250%;-1\n-100 %;3\n",
    ],
)
def test_a_table_as_people_save_it(text):
    assert read(text) == C


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("eigenvalue\n1.5\n2\n", [1.5, 2]),
        ("Eigenvalues of run 3\nvalue\n1.5\n2\n", [1.5, 2]),
        ("sep=;\n1,5\n2\n", [1.5, 2]),
        ("sep=,\n1,5\n2,7\n", [[1, 5], [2, 7]]),
        ("a,b\n1,5\n2,7\n", [[1, 5], [2, 7]]),
        ('"1,5"\n"2,25"\n', [1.5, 2.25]),
        ("1.234\n2.500\n", [1.234, 2.5]),
        ('"1,234.5",7\n"2,000.0",8\n', [[1234.5, 7], [2000, 8]]),
        ('Report\n""\nvalue\n"1,200.5"\n"2,350"\n', [1200.5, 2350]),
        ("1.234;0,5\n987;1,5\n", [[1234, 0.5], [987, 1.5]]),
        ("1\u202f234,5;1'000\n", [1234.5, 1000]),
        ("0,1,2\n" + "0.5,1.0,2e-3\n" * 3, [[0.5, 1, 0.002]] * 3),
        ("1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("0.0,1,2\n3,4,5\n", [[0, 1, 2], [3, 4, 5]]),
        (",0\n0,1.5\n1,2.5\n", [1.5, 2.5]),
        ("0\n1\n2.5\n", [0, 1, 2.5]),
    ],
)
def test_what_has_one_reading_gets_it(text, values):
    assert read(text) == values


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,5\n2,25\n", "line 1…one number or several"),
        ("value\n1,5\n2\n3\n4\n", "line 2…one number or several"),
        ("Weight, kg\n1,5\n2,5\n", "line 2…one number or several"),
        ("1 500\n2 250\n", "line 1…one number or several"),
        ("7;1,234\n8;2,500\n", "line 1, column 2…1.234 or 1234"),
        ("1.234;7\n", "1.234 or 1234"),
        ("0.532\t7\n1,234\t8\n", "line 2, column 1…1.234 or 1234"),
        ("2.5;1\n\n2,5;1\n", "line 1…decimal point…line 3…decimal comma"),
        ("0,1,2\n3,4,5\n", "line 1…numbers of the columns"),
        ("0\n1.5\n2.5\n", "line 1…numbers of the columns"),
        ("1,2,3\n1.5,2.5,3.5\n", "line 1…numbers of the columns"),
        ("2.5x,1\n1,3\n2,4\n", "line 1, column 1…'2.5x'"),
        ("abc,1\n1,3\n2,4\n", "line 1, column 1…'abc'"),
        ("about 0.5\n1\n2\n", "line 1…'about 0.5'"),
        ("O.5\n1\n2\n", "line 1…'O.5'"),
        ("value\nfailed\n1\n2\n", "line 2…'failed'"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 1 has names for 2 of the 4 columns"),
        ("x\n1,0.5\n2,0.7\n", "line 1 has names for 1 of the 2 columns"),
        (",a\n0.5,1\n0.7,2\n", "column 1…row names"),
        (",a,b\nu,1,2\nv,3,4\nTotal,4,6\n", "line 4…summary"),
        ("#DIV/0!\n1\n", "line 1…#DIV/0!…spreadsheet's error"),
        ("NA,NA\n1.5,2\n", "line 1, column 1…missing"),
        ("T\n\na,b\n1,2\n3,nan\n", 'line 5, column 2 ("b")…nan'),
        ("1,,2\n3,4,5\n", "line 1, column 2 is empty"),
        ("a,,\n3,4,5\n6,7,\n3,4,5\n", "line 3…column 3 is empty"),
        ("1.5,\n3.5,4\n5.5,6\n", "line 1…column 2 is empty"),
        ('1.5\n""\n2\n', "line 2, column 1 is empty"),
        ("1.5,2\n3,4,5\n6,7\n8,9\n", "line 2…too many"),
        ("1.5,2\na,b\n3,4\n5,6\n", "line 2, column 1"),
        ("a,b\nfailed,\n1.5,2\n3,4\n", "line 2…column 2 is empty"),
        (",a,b,c\nu,,2,\nv,1,2,3\nw,4,5,6\n", "line 2…empty"),
        ("5%\n7\n", "line 1…percentage…line 2"),
        ("1_0\n2\n", "'1_0'"),
        ("1\n1e999\n", "line 2…too large"),
        ('1.5,2\n"3,4\n5,6\n', "line 2…quotation"),
        ("", "empty"),
        ("a,b\n", "line 1, column 1"),
        ("1\n2\n".encode("utf-16"), "line 1 is not UTF-8"),
        ("1\n2\n".encode("utf-16-le"), "line 1…not UTF-8"),
        ("T\nGröße\n2\n".encode("cp1252"), "line 2 is not UTF-8"),
    ],
)
def test_anything_else_is_refused_with_its_line_and_cause(text, cause):
    with refused(f"cannot read C.csv: …{cause}"):
        read(text)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_text_has_limits(limit, monkeypatch):
    monkeypatch.setattr(cells, limit, 3)
    with refused("limit"):
        read("2.5,1\n1,3\n")


def test_an_array_is_chosen_by_name_unless_it_is_the_only_one():
    np.savez("one.npz", C)
    np.savez_compressed("many.npz", C=C, v=[1, 2], notes=np.array([{}]))
    savemat("many.mat", {"C": sparse.csc_array(C), "v": [[1], [2]], "notes": {"a": 1}})
    assert read_array("one.npz").tolist() == C
    for name in ("many.npz", "many.mat"):
        assert read_array(f"{name}:C").tolist() == C
        assert read_array(f"{name}:v").tolist() == [1, 2]
        for part, cause in (("", '"C", "v", "notes"…FILE:NAME'), (":D", 'called "D"'), (":notes", "objects")):
            with refused(cause):
                read_array(name + part)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        ([[1, 2, 3], [4, 5, np.nan]], "row 2, column 3…NaN"),
        ([1, -np.inf], "row 2…-inf"),
        ([1j, 2], "complex"),
        (np.ones((2, 3, 4)), "(2, 3, 4)"),
        (np.array([1, "a"], dtype=object), "objects"),
        (["a", "b"], "text"),
        (np.ones((0, 3)), "entries"),
    ],
)
def test_an_array_must_hold_finite_real_numbers(array, cause):
    np.save("A.npy", array)
    np.savez("A.npz", A=array)
    savemat("A.mat", {"A": array})
    for name in ("A.npy", "A.npz", "A.mat"):
        with refused(cause):
            read_array(name)


@pytest.mark.parametrize("name", ["A.npy", "A.npz", "A.mat"])
def test_a_file_that_is_cut_short_is_refused(name, tmp_path):
    np.save("A.npy", np.eye(9))
    np.savez("A.npz", np.eye(9))
    savemat("A.mat", {"A": np.eye(9)})
    whole = (tmp_path / name).read_bytes()
    for content in (whole[:-9], whole[:20], b"", b"1,2\n3,4\n" * 40):
        with refused("damaged"):
            read(content, name)


def test_a_huge_declared_shape_is_refused():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**15,)})
    with refused("damaged"):
        read(header.getvalue(), "A.npy")
    with zipfile.ZipFile("A.npz", "w") as archive:
        archive.writestr("A.npy", header.getvalue())
    with refused("damaged"):
        read_array("A.npz")
    savemat("A.mat", {"A": sparse.csc_array((10**9, 10))})
    with refused("100,000,000 entries"):
        read_array("A.mat")


def test_other_formats_are_named():
    with refused("v7.3…-v7"):
        read(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(400), "A.mat")
    with refused("must end in .npy"):
        read_array("book.xlsx")


def test_a_file_is_told_from_a_formula():
    assert all(map(is_data_file, ["C.NPY", "a b.tsv", r"C:\data\x.mat:X", "x.npz:y", "book.xlsx"]))
    assert not any(map(is_data_file, ["1.5", "species", "Sepal.Length", "mp(1/2).inverse()"]))
