"""A matplotlib figure as a part of a document."""

import io
from dataclasses import dataclass
from typing import Any

from rmtsym.core import page
from rmtsym.core.printing import markdown


@dataclass(frozen=True)
class Picture:
    figure: Any
    stem: str  # of its file, which lies beside the document
    caption: page.Caption

    def latex(self) -> str:
        size = r"width=0.85\linewidth,height=0.4\textheight,keepaspectratio"
        image = f"\\includegraphics[{size}]{{{self.stem}.pdf}}"
        return self.caption.around("figure", image) if self.caption else page.centred(image)

    def markdown(self) -> str:
        caption = markdown.escape(self.caption.words)
        return f"![{caption}]({self.stem}.png)\n\n{caption}".rstrip()


def rendered(figure: Any, kind: str) -> bytes:
    """The file, of a kind such as "png". A PDF holds no date, so that it can be made again."""
    buffer, metadata = io.BytesIO(), {"CreationDate": None} if kind == "pdf" else None
    figure.savefig(buffer, format=kind, dpi=150, bbox_inches="tight", metadata=metadata)
    return buffer.getvalue()
