import pytest

import rmtsym as rs
from rmtsym.cli.reading import read_array


@pytest.mark.parametrize(
    "text",
    ["2.5,1\n1,3\n", "\ufeff2.5;1\r\n1;3;\r\n;;\r\n", '"2.5"\t"1"\n \n1\t3', "# C\n2.5 1\n1  3 # last\n"],
)
def test_a_table_as_people_save_it(text, tmp_path):
    (path := tmp_path / "C.csv").write_text(text, "utf-8")
    assert read_array(str(path)).tolist() == [[2.5, 1], [1, 3]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#DIV/0!\n1\n", "#DIV/0!"),
        ("2,5;1\n", "2,5"),
        ("x\n1\n", "'x'"),
        ("", "empty"),
        ("1,2\n3\n", "columns"),
    ],
)
def test_a_cell_that_is_no_number_is_named(text, cause, tmp_path):
    (path := tmp_path / "C.csv").write_text(text)
    with pytest.raises(rs.RmtsymError, match=cause):
        read_array(str(path))
