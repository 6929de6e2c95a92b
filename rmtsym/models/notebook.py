"""Tables for a notebook."""

import html
from collections.abc import Iterable


def html_table(caption: str, header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    """Every cell is text: it is escaped, and MathJax is told to leave its dollar signs alone."""

    def line(tag: str, cells: Iterable[object]) -> str:
        texts = (html.escape(str(x)).replace("\n", "<br>") for x in cells)
        return "<tr>" + "".join(f'<{tag} style="text-align: left">{x}</{tag}>' for x in texts) + "</tr>"

    body = "".join(line("td", cells) for cells in rows)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{html.escape(caption)}</strong></p>'
        f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table></div>"
    )
