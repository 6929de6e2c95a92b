"""rmtsym predict: the error of a learning method, from a description of the data or from the data."""

import inspect
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import rmtsym as rs
from rmtsym.cli.arguments import MODEL_OPTIONS
from rmtsym.cli.datafiles import Labelled, is_data_file, read_array, read_labelled, read_spectrum
from rmtsym.cli.output import Answer
from rmtsym.cli.reading import read_settings
from rmtsym.core import display, page, parameters
from rmtsym.core.errors import RmtsymError
from rmtsym.core.table import Table
from rmtsym.models.mixture import Mixture
from rmtsym.models.samples import regression_data

_INPUTS = (
    "data",
    "labels",
    "test_data",
    "test_labels",
    "classes",
    "standardise",
    "means",
    "covariances",
    "sizes",
)


class Inputs(NamedTuple):
    """Reads each option when a model asks for it, so that one that no model asked for can be refused."""

    options: Namespace
    notes: list[str]
    used: set[str]

    def option(self, name: str) -> Any:
        self.used.add(name)
        return getattr(self.options, name)

    def function(self) -> str:
        if len(given := self.option("functions")) != 1:
            raise RmtsymError(
                f"{self.options.model} takes one function, and got {len(given)}; quote it if it has spaces"
            )
        return str(given[0].strip())

    def arrays(self, name: str) -> Any:
        """One entry for each class: a file, a number, or a list such as 1,0,0."""
        given = self.option(name)
        read = read_spectrum if name == "covariances" else read_array
        return given and [_entry(x.strip(), read) for x in given]

    def labelled(self, mean_square: Callable[[int], float], with_test: bool = True) -> tuple[Any, ...]:
        """The training data, then any test data. A scaled row has `mean_square` of the dimension."""
        if (name := self.option("data")) is None:
            raise RmtsymError(f"{self.options.model} needs samples; pass --data FILE")
        labels = self.option("labels")
        read = [(name, read_labelled(name, labels))]
        if with_test and (name := self.option("test_data")) is not None:
            labels = self.option("test_labels") or (None if is_data_file(labels or "") else labels)
            read.append((name, _aligned(read_labelled(name, labels), read[0][1].features)))
        self.notes.extend(f"Read {name}: {data.note}." for name, data in read)
        found = [x for _, data in read for x in _chosen(data.X, data.y, self.option("classes"))]
        if self.option("standardise"):
            centre = found[0].mean(axis=0)
            scale = np.sqrt(mean_square(len(centre)) / (found[0].var(axis=0).sum() or 1))
            if len(found) > 2 and found[2].shape[1] != len(centre):
                raise RmtsymError(f"--data has {len(centre)} columns and --test-data has {found[2].shape[1]}")
            found[::2] = [(X - centre) * scale for X in found[::2]]
            self.notes.append(f"The data are centred, and multiplied by {scale:.6g}.")
        return tuple(found)

    def mixture(self) -> Mixture:
        if self.options.data is not None:
            return rs.fit_mixture(*self.labelled(float, with_test=False))
        sizes = self.option("sizes")
        return rs.mixture(self.arrays("means"), self.arrays("covariances"), sizes and sizes.split(","))

    def single(self, name: str) -> Any:
        if (given := self.arrays(name)) and len(given) > 1:
            raise RmtsymError(f"{self.options.model} takes one entry for --{name}, and got {len(given)}")
        return given[0] if given else None


def _entry(text: str, read: Callable[[str], Any]) -> Any:
    if is_data_file(text):
        return read(text)
    return text.split(",") if "," in text else text


def _aligned(test: Labelled, features: tuple[str, ...]) -> Labelled:
    """With its columns in the order of the training data, if both have the same headers."""
    if test.features == features or not (
        set(test.features) == set(features) and len(set(features)) == test.X.shape[1]
    ):
        return test
    order = [test.features.index(x) for x in features]
    return test._replace(
        X=test.X[:, order], note=f"{test.note}; columns put in the order of the training data"
    )


def _chosen(X: Any, y: Any, classes: str | None) -> list[Any]:
    if classes is None:
        return [X, y]
    names = np.array([x if isinstance(x, str) else f"{x:.15g}" for x in np.ravel(y).tolist()])
    wanted = [x.strip() for x in classes.split(",")]
    if y.ndim > 1 or (missing := [x for x in wanted if x not in names]):
        cause = "the labels have several columns" if y.ndim > 1 else f"no sample has the label {missing[0]}"
        raise RmtsymError(f"cannot choose --classes {classes}: {cause}")
    return [X[np.isin(names, wanted)], y[np.isin(names, wanted)]]


def _lssvm(given: Inputs, threshold: Any = None, kind: str = "distance") -> Any:
    if given.options.test_data is None:
        return rs.lssvm(given.function(), given.mixture(), threshold=threshold, kind=kind)
    X, y, *test = given.labelled(float)
    model = rs.lssvm(given.function(), rs.fit_mixture(X, y), threshold=threshold, kind=kind)
    return model, partial(_trained, X, y, *test)


def _trained(X: Any, y: Any, X_test: Any, y_test: Any, model: Any) -> str:
    error = model.train(X, y, X_test, y_test)
    return f"Trained on the data themselves, it errs on {error:.4g} of the {len(X_test):,} test samples."


def _erm(given: Inputs) -> Any:
    if given.options.data is not None:
        return rs.erm(given.function(), given.mixture().symmetrised())
    return rs.erm(given.function(), given.single("means"), given.single("covariances"))


def _ridge(given: Inputs) -> Any:
    if len(covariances := given.arrays("covariances") or []) > 2:
        raise RmtsymError(f"ridge takes one or two entries for --covariances, and got {len(covariances)}")
    train, test = [*covariances, None, None][:2]
    return rs.ridge(covariance=train, test_covariance=test, coefficients=given.single("means"))


def _regression(given: Inputs) -> tuple[Any, ...]:
    data = given.labelled(lambda p: 1)
    X, y, X_test, y_test = regression_data(*data)
    if len(data) == 2:
        given.notes.append("A random third of the samples is held out for testing.")
    if not np.array_equal(np.unique(np.concatenate([y, y_test])), np.unique(np.concatenate(data[1::2]))):
        given.notes.append(f"The classes are coded as {'±1' if y.ndim == 1 else 'one-hot rows'}.")
    return X, y, X_test, y_test


_MODELS: dict[str, tuple[str, Callable[..., Any]]] = {
    "neyman-pearson": ("The Neyman-Pearson test", lambda given: rs.neyman_pearson(given.mixture())),
    "lssvm": ("The least-squares SVM", _lssvm),
    "clustering": ("Kernel spectral clustering", lambda given: rs.kernel_clustering(given.function())),
    "random-features": (
        "Ridge regression on random features",
        lambda given: rs.random_feature_ridge(given.function(), *_regression(given)),
    ),
    "ridge": ("Ridge regression", _ridge),
    "erm": ("A classifier with a convex loss", _erm),
    "gradient-flow": ("Gradient flow", lambda given: rs.gradient_flow()),
}


def _range(text: str) -> Any:
    return text.split(":") if ":" in text else text


def _ranking(given: Inputs, settings: dict[str, str]) -> Answer:
    ranges = {name: _range(x) for name, x in settings.items()}
    data = _regression(given) if given.options.data else (given.mixture(),)
    ranking = rs.rank_activations([x.strip() for x in given.option("functions")], *data, **ranges)
    best = ranking[ranking.best].result
    ranked = [{"activation": name, "error": x.error, "values": x.values} for name, x in ranking.items()]
    facts = {"notes": given.notes, "ranking": ranked}
    opening = [*given.notes, repr(ranking), f"\nFor {ranking.best}:"]
    answer = Answer("A ranking of activations", best, opening, [], _figure(best), facts)
    return answer._replace(typeset=[*given.notes, ranking, best])


def _figure(table: Any) -> Callable[[Any, Any], object]:
    return lambda ax, report: rs.plot(table, ax, report=report)


def _swept(table: Table, sweep: dict[str, Any]) -> tuple[list[list[str]], dict[str, Any]]:
    """The main entries along the one parameter that was given a list."""
    if len(sweep) > 1:
        raise RmtsymError(f"{' and '.join(sweep)} each have a list; sweep one parameter at a time")
    if not sweep:
        return [], {}
    columns = {**sweep, **{key: table[key](**sweep) for key in table.setting.model.plotted}}
    cells = zip(*([f"{x:.6g}" for x in column] for column in columns.values()), strict=True)
    return [list(columns), *map(list, cells)], {
        "sweep": {key: column.tolist() for key, column in columns.items()}
    }


def answer(options: Namespace) -> Answer:
    given, settings = Inputs(options, [], set()), read_settings(options, *MODEL_OPTIONS)
    found = _ranking(given, settings) if options.model == "rank" else _prediction(given, settings)
    if unused := [x for x in (*_INPUTS, "functions") if getattr(options, x) and x not in given.used]:
        name = "function" if unused[0] == "functions" else f"--{unused[0].replace('_', '-')}"
        raise RmtsymError(f"{options.model} takes no {name} here; leave it out")
    return found


def _prediction(given: Inputs, settings: dict[str, str]) -> Answer:
    title, build = _MODELS[given.options.model]
    own = {x: settings.pop(x) for x in list(inspect.signature(build).parameters)[1:] if x in settings}
    if "," in own.get("threshold", ""):
        settings["threshold"], own["threshold"] = own["threshold"], "threshold"
    built = build(given, **own)
    table, *reports = built if isinstance(built, tuple) else [built]
    sweep = {name: parameters.as_array(x.split(","), name) for name, x in settings.items() if "," in x}
    ranges = {name: _range(x) for name, x in settings.items() if ":" in x}
    table = table.subs(**{name: x for name, x in settings.items() if name not in {*sweep, *ranges}})
    remarks = []
    if ranges:
        choice = rs.tune(table, **ranges)
        table, remarks = choice.result, [repr(choice)]
    rows, facts = _swept(table, sweep)
    lines = ["".join(f"{cell:>14}" for cell in row) for row in rows]
    remarks += [report(table) for report in reports if not sweep]
    read = display.assignments(dict(display.given(table.formulas)))
    opening = [f"{title}, with {read}." if read else f"{title}.", *given.notes]
    check = partial(table.verify, **sweep)
    typeset = [*given.notes, table, *remarks, *([page.Grid(rows[0], rows[1:])] if rows else [])]
    return Answer(title, table, opening, [*remarks, *lines], _figure(table), facts, check, typeset=typeset)
