"""rmtsym check: a claim, a chain of equalities, or the displays of a .tex file."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rmtsym.checking.claims import check, check_steps, context_of
from rmtsym.checking.layout import chains
from rmtsym.checking.paper import check_paper
from rmtsym.checking.steps import Step
from rmtsym.checking.verdict import Verdict, shown
from rmtsym.cli.naming import read_law
from rmtsym.cli.reading import read_pairs
from rmtsym.core.errors import RmtsymError

_STATUSES = ("proved", "agrees", "refuted", "inconclusive", "unread", "not checked", "definition", "skipped")


def run(options: Namespace) -> int:
    settings: dict[str, Any] = {
        "symbols": read_pairs(options.symbol, "--symbol"),
        "assume": options.assume,
        "where": read_pairs(options.where, "--where"),
        "law": read_law([options.law], {}) if options.law else None,
    }
    if options.claim.lower().endswith(".tex"):
        if options.target is not None:
            raise RmtsymError(f"{options.claim} is a file, so it takes no target; check one file at a time")
        return _report(check_paper(_read(options.claim), context_of(**settings)), options)
    if options.target is None and any(len(x.sides) > 2 for x in chains(options.claim)):
        found = check_steps(options.claim, **settings)
        if all(x.kind in ("unread", "definition") for x in found.steps) and found.verdicts:
            raise RmtsymError(found.verdicts[0].reason)
        data = {
            "status": found.status,
            "first_error": found.first_error,
            "steps": list(map(_step, found.steps)),
        }
        print(json.dumps(data, indent=2) if options.json else found)
        return int(not found)
    verdict = check(options.claim, options.target, **settings)
    print(json.dumps(_verdict(verdict), indent=2) if options.json else verdict)
    return int(not verdict)


def _read(name: str) -> str:
    try:
        return Path(name).expanduser().read_text("utf-8-sig")
    except OSError as error:
        raise RmtsymError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RmtsymError(f"cannot read {name}: it is not UTF-8 text; save it as UTF-8") from None


def _report(steps: Sequence[Step], options: Namespace) -> int:
    counts = Counter(x.status for x in steps)
    undecided = counts["inconclusive"] + counts["unread"] + counts["not checked"]
    problems = {
        "something is refuted": counts["refuted"],
        "nothing could be checked": not counts["proved"] + counts["agrees"],
        "not every step was decided": options.strict and undecided,
    }
    problem = next((text for text, is_so in problems.items() if is_so), None)
    if options.json:
        data = {
            "file": options.claim,
            "passed": not problem,
            "counts": counts,
            "steps": list(map(_step, steps)),
        }
        print(json.dumps(data, indent=2))
    else:
        for step in steps:
            print("\n".join(step.lines(f"{options.claim}:{step.line}")))
        tally = ", ".join(f"{x}: {counts[x]}" for x in _STATUSES if counts[x]) or "there are no displays"
        passed = "Passed where it could be checked" if undecided else "Passed"
        print(f"{'Failed, since ' + problem if problem else passed} ({tally}).")
    return int(bool(problem))


def _step(step: Step) -> dict[str, Any]:
    return {
        "index": step.index,
        "line": step.line,
        "text": step.text,
        **_verdict(step.verdict),
        "status": step.status,
    }


def _verdict(verdict: Verdict) -> dict[str, Any]:
    example = verdict.counterexample
    data = {
        key: getattr(verdict, key)
        for key in ("status", "reason", "claim", "target", "notes", "holds", "hint")
    }
    data["counterexample"] = example and {
        "point": {name: shown(x) for name, x in example.point.items()},
        "claim": shown(example.claim),
        "target": shown(example.target),
    }
    return data
