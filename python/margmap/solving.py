"""One run of the solver, from numbered variables to a named result."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from margmap import _core
from margmap.display import live_line
from margmap.errors import InvalidInput, LimitReached
from margmap.names import Findings, Labels, Names
from margmap.options import Limits, Options
from margmap.result import Progress, Ranked, Result, Stats, Status


def check_options(given: Mapping[str, Any], declared: type[Limits] = Options) -> None:
    for name in given.keys() - declared.__annotations__.keys():
        hint = Labels(sorted(declared.__annotations__)).hint(name)
        raise InvalidInput(f"there is no option {name!r}; {hint}")


def limits_in(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in Limits.__annotations__}


def solve(
    core: _core.Model,
    names: Names,
    query: list[int],
    findings: Findings,
    options: Mapping[str, Any],
) -> Result:
    """Runs marginal MAP. An exception that stops it carries the answer so far as its `result`."""
    check_options(options)
    keywords = dict(options)
    progress = keywords.pop("progress", None)
    if progress is True:
        with live_line() as show:
            return solve(core, names, query, findings, {**options, "progress": show})
    if progress and not callable(progress):
        raise InvalidInput(f"progress must be a function, True or False, not {progress!r}")
    if keywords.get("order") is not None:
        keywords["order"] = names.several(keywords["order"], "order")
    report = (lambda *moment: progress(Progress(*moment))) if progress else None
    run: Callable[..., tuple[Any, BaseException | None]] = _core.marginal_map
    if (client := keywords.pop("client", None)) is not None:
        from margmap import cluster

        run = partial(cluster.marginal_map, client)
    outcome, exception = run(core, query, findings, keywords, report)

    states = outcome["assignment"]
    result = Result(
        assignment=None if states is None else names.assignment(query, states),
        status=Status(outcome["status"]),
        log_value=outcome["log_value"],
        lower_bound=outcome["lower_bound"],
        upper_bound=outcome["upper_bound"],
        ranking=[Ranked(names.assignment(query, each), v) for each, v in outcome["ranking"]],
        trace=list(map(Progress._make, outcome["trace"])),
        stats=Stats(outcome["stats"]),
        _sum_evidence=partial(total, core, names, findings, limits_in(options)),
    )
    if exception is not None:
        vars(exception)["result"] = result
        raise exception
    return result


def total(core: _core.Model, names: Names, findings: Findings, options: Mapping[str, Any]) -> float:
    """The exact sum over everything unobserved."""
    result = solve(core, names, [], findings, options)
    if result.log_value is None:
        raise LimitReached(
            f"the sum is out of reach ({result.status}); its logarithm lies between "
            f"{result.lower_bound:.9g} and {result.upper_bound:.9g}"
        )
    return result.log_value
