"""Reading the options that several commands share."""

import re
from argparse import Namespace

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import canonical_name
from rmtsym.gaussian import activation as activations


def read_settings(options: Namespace, *names: str) -> dict[str, str]:
    """The values from --set, and from the options of these names."""
    pairs = [item.partition("=") for item in options.set]
    for name, equals, _ in pairs:
        if not equals:
            raise RmtsymError(f"--set {name} has no value; write --set {name}=1/2")
    settings = {canonical_name(name.strip()): value for name, _, value in pairs}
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
