"""Models' results in a notebook."""

from dataclasses import replace

import rmtsym as rs
from rmtsym.models.choosing import Choice, Ranking


def test_a_ranking_is_a_table_in_which_names_stay_text() -> None:
    choice = Choice({"lam": 0.5}, 0.25, None)
    shown = Ranking({"<b>t</b>": choice}, "Errors", {"a&b": "<i>"})._repr_html_()
    assert shown.count("<tr>") == 3 and "0.25 at lam = 0.5" in shown
    assert "&lt;b&gt;t" in shown and "a&amp;b" in shown and "<i>" not in shown
    assert ">0.5</td>" in choice._repr_html_()


def test_a_mixture_is_typeset_and_its_labels_are_not() -> None:
    shown = replace(rs.mixture(sizes=[40, 60]), labels=("<a>", "b|c"))._repr_markdown_()
    assert "| &lt;a&gt; | $40$ | $" in shown and r"| b\|c | $60$ |" in shown
