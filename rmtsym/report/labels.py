"""Labels that can be told in advance, and that LaTeX accepts whatever text they are made from."""

import re
import unicodedata
from dataclasses import dataclass, field

from rmtsym.core.printing.characters import GREEK


def slug(text: str) -> str:
    """The text in ASCII letters, digits and a few harmless signs.

    >>> slug("Péché's τ₁ (50%)")
    'Peche-s-tau1-50'
    """
    chars = (x for x in unicodedata.normalize("NFKD", text) if not unicodedata.combining(x))
    spelled = "".join(
        GREEK.get(x) or (f"u{ord(x):x}" if x.isalnum() and not x.isascii() else x) for x in chars
    )
    return re.sub(r"[^A-Za-z0-9_:.]+", "-", spelled).strip("-")


@dataclass(frozen=True)
class Labels:
    """Gives out labels under one prefix, or none if that is None. A repeat gets -2, -3 and so on."""

    prefix: str | None
    taken: set[str] = field(default_factory=set)

    def new(self, kind: str, *keys: str) -> str:
        if self.prefix is None:
            return ""
        label = stem = ":".join(filter(None, map(slug, (kind, self.prefix, *keys))))
        count = 1
        while label in self.taken:
            count += 1
            label = f"{stem}-{count}"
        self.taken.add(label)
        return label
