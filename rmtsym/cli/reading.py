"""Reading the options that several commands share."""

import re
from argparse import Namespace
from collections.abc import Callable, Sequence

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import canonical_name
from rmtsym.gaussian import activation as activations


def read_pairs(items: Sequence[str], option: str, spelled: Callable[[str], str] = str) -> dict[str, str]:
    """The items NAME=VALUE of an option that may be repeated."""
    pairs: dict[str, str] = {}
    for item in items:
        name, equals, value = (x.strip() for x in item.partition("="))
        if not (name and equals):
            raise RmtsymError(f"{option} {item} is not of the form NAME=VALUE; give a name and a value")
        if (first := pairs.setdefault(spelled(name), value)) != value:
            raise RmtsymError(f"{option} gives {name} both {first} and {value}; keep one of them")
    return pairs


def read_settings(options: Namespace, *names: str) -> dict[str, str]:
    """The values from --set, and from the options of these names."""
    settings = read_pairs(options.set, "--set", canonical_name)
    for name in names:
        if (value := getattr(options, name)) is not None:
            if name in settings:
                raise RmtsymError(f"{name} is given both by its own option and by --set; give it once")
            settings[name] = value.strip()
    return settings


def read_quantities(options: Namespace, default: tuple[str, ...]) -> list[str]:
    return re.findall(r"[^,\s]+", options.quantities) if options.quantities is not None else list(default)


def read_activations(sources: list[str], settings: dict[str, str]) -> list[activations.Activation]:
    """Activations with their parameters set. Whatever is left in `settings` belongs to none of them."""
    read = [activations.activation(source.strip()) for source in sources]
    own = [
        {name: settings[name] for name in act.parameters if name in settings and name != "tau"}
        for act in read
    ]
    for name in {name for values in own for name in values}:
        del settings[name]
    return [act.subs(**values) if values else act for act, values in zip(read, own, strict=True)]
