"""Write api.md from the docstrings of the public names: python docs/build_api.py."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import rmtsym as rs

PAGE = Path(__file__).with_name("api.md")
TOPICS = {
    "core": "Formulas",
    "gaussian": "Activations, kernels and networks",
    "laws": "Laws, spikes and contours",
    "resolvent": "Matrix expressions",
    "models": "Learning models",
    "checking": "Checking",
    "report": "Documents",
    "plotting": "Figures",
}


def prose(member: Any) -> str:
    """A docstring without its examples, with what Markdown would take for markup escaped."""
    text = inspect.cleandoc(member.__doc__ or "").partition(">>>")[0].strip()
    parts = re.split(r"(`[^`]*`)", text)
    return "".join(x if x.startswith("`") else re.sub(r"([*_<|\\])", r"\\\1", x) for x in parts)


def call(name: str, function: Any) -> str:
    signature = inspect.signature(function)
    plain = [x.replace(annotation=x.empty) for x in signature.parameters.values() if x.name != "self"]
    return f"{name}{signature.replace(parameters=plain, return_annotation=signature.empty)}"


def members(cls: type) -> Iterator[str]:
    for name, member in vars(cls).items():
        is_value = isinstance(member, property | cached_property)
        if not name.startswith("_") and (is_value or inspect.isfunction(member)) and member.__doc__:
            yield f"- `{name if is_value else call(name, member)}`: {' '.join(prose(member).split())}"


def page() -> str:
    blocks = [
        "# API reference",
        "Every name of `import rmtsym as rs`. `help()` shows the same text, with examples.",
    ]
    public = {name: getattr(rs, name) for name in rs.__all__}
    for package, title in TOPICS.items():
        blocks.append(f"## {title}")
        for name, x in ((name, x) for name, x in public.items() if rs._MODULES[name].startswith(package)):
            is_class = inspect.isclass(x)
            blocks += [
                f"### `{name if is_class else call(name, x)}`",
                prose(x),
                "\n".join(members(x) if is_class else ()),
            ]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
