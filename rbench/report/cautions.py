"""The warnings at the top of a report. Each function yields those of one kind, if any apply."""

from collections.abc import Iterator

import numpy as np

from rbench.analysis.entries import Entry
from rbench.analysis.reader import Reader
from rbench.analysis.selection import Vocabulary, as_list, plain
from rbench.analysis.stopping import has_enough
from rbench.analysis.summary import Summary
from rbench.errors import did_you_mean
from rbench.report.labels import Names
from rbench.report.wording import counted, listed
from rbench.store.view import Choice


def _totals(reader: Reader, counts: np.ndarray) -> dict[str, int]:
    """Sum each method's counts over the grid."""
    return {method: int(reader.without_copies(method, counts).sum()) for method in reader.chosen}


def incomplete_run(reader: Reader) -> Iterator[str]:
    """Tell a run that was cut short from one that was not asked to compute every method."""
    done = _totals(reader, np.minimum(reader.cells.ran, reader.planned))
    planned = _totals(reader, reader.planned)
    short = [method for method in reader.chosen if done[method] < planned[method]]
    if not short:
        return
    names = Names(reader.info)
    only = [str(method) for method in as_list(Vocabulary(reader.info).config.get("only"))]
    if not only and len(short) < len(done) and not any(done[method] for method in short):
        yield f"Not run: {listed([*map(names.method, short)])}. The other methods are complete."
        return
    left_out = [method for method in short if only and method not in only]
    ran = sum(count for method, count in done.items() if method not in left_out)
    asked = sum(count for method, count in planned.items() if method not in left_out)
    if ran < asked:
        yield f"Partial results: {ran:,} of {asked:,} cells have run."
    if left_out:
        yield f"`only` left out {listed([*map(names.method, left_out)])}, whose results are missing or incomplete."


def unreached_goals(reader: Reader, summary: Summary) -> Iterator[str]:
    """Say where the primary metric meets none of `precision`, `events` and `floor`."""
    info = reader.info
    goals = [f"precision of {100 * info.precision:g}%"] if info.precision else []
    goals += [f"count of {info.events:,} events"] if info.events else []
    goals += [f"bound below {plain(info.floor)}"] if info.floor else []
    if not goals:
        return
    done = has_enough(reader, precision=info.precision, events=info.events, floor=info.floor, summary=summary)
    done = done.all("estimator")
    if not len(short := np.argwhere(~done.values)):
        return
    points = [
        " ".join(f"{axis}={done[axis].values[index]}" for axis, index in zip(done.dims, point, strict=True))
        for point in short[:4]
    ]
    where = (
        f" at {len(short):,} of {done.size:,} grid points, such as {', '.join(points)}" if done.dims else ""
    )
    yield f"A {' or a '.join(goals)} is not reached{where}."


def unmet_assumptions(reader: Reader, metric: str, summary: Summary) -> Iterator[str]:
    """Say where the data contradict, or cannot check, what an error or a bound assumes."""
    sample, name = reader.sample(metric), Names(reader.info)(metric)
    if sample.metric.aggregate == "rate" and sample.tally.count.any() and not sample.tally.events.any():
        yield f"{name} has had no event anywhere, so its upper bounds take the trials to be independent."
    if sample.metric.aggregate in ("empirical_se", "se_error"):
        too_wide = summary["high"] - summary["low"] > 8 * summary["se"]
        if (too_wide & (summary["count"] >= 100)).any():
            yield (
                f"The standard errors of {name} assume normal estimates, and some have heavier tails. "
                "Quote the intervals, which allow for that."
            )


def doubtful_values(reader: Reader, summaries: dict[str, Summary]) -> Iterator[str]:
    """Name the metrics whose values are absent, out of their range, or dominated by a few realizations."""
    names, dominated = Names(reader.info), []
    for metric, summary in summaries.items():
        info, replicates = reader.metric(metric), reader.results.get(f"{metric}_replicates")
        if info.aggregate == "function" and replicates is None:
            yield f"{names(metric)} is aggregated at the end of a run, so it has no values yet."
        elif replicates is not None and (error := replicates.attrs.get("error")):
            yield f"Some values are missing: {error}."
        elif reader.cells.ran.any() and not (summary["count"] + summary["failed"]).any():
            yield f"{names(metric)} has no values: it returns None for each method, or none applies."
        (low, high), values = info.range, summary["value"].values
        too_low = low is not None and (values < low - 1e-9).any()
        if too_low or (high is not None and (values > high + 1e-9).any()):
            yield f"{names(metric)} has values outside its declared range. Check the metric."
        flags = summary["dominated"]
        methods = flags["estimator"].values[flags.any(flags.dims[1:]).values]
        if len(methods) and not info.timing:
            share = f"{int(flags.sum()):,} of {int((summary['count'] > 0).sum()):,} values"
            dominated.append(f"{share} of {names(metric)} ({listed([*map(names.method, methods)])})")
    if dominated:
        yield (
            f"A few realizations dominate {'; '.join(dominated)}. Their standard errors may be too small. "
            "Quote the intervals, which reach further on the side of the long tail."
        )


def misspelt_methods(reader: Reader) -> Iterator[str]:
    for name, figure in reader.info.figures.items():
        for method in as_list((figure or {}).get("methods")):
            if method not in reader.info.methods and (hint := did_you_mean(method, reader.labels)):
                yield f"Figure {name} names {method!r}, which is no method.{hint}"


def raised_warnings(reader: Reader) -> Iterator[str]:
    names, counts = Names(reader.info), _totals(reader, reader.cells.warned)
    parts = [
        f"{names.method(method)} in {counted(count, 'cell')}" for method, count in counts.items() if count
    ]
    if parts:
        yield f"Warnings were raised by {listed(parts)}. The report's page has the messages."


def tuned_to_an_edge(reader: Reader, tuning: list[Choice]) -> Iterator[str]:
    names = Names(reader.info)
    edges = dict.fromkeys(
        f"{names.method(choice.estimator)} ({names.point({choice.axis: choice.value})})"
        for choice in tuning
        if choice.edge
    )
    if edges:
        yield f"Tuning chose a value at the edge of its axis for {listed([*edges])}. A better one may lie beyond."


def several_cpu_types(reader: Reader, entries: list[Entry]) -> Iterator[str]:
    if not (cpu := reader.timed.cpu):
        return
    text = f"The cells ran on several types of CPU. All times are from one, {cpu}."
    if untimed := [entry for entry in entries if entry.calls > entry.failed and np.isnan(entry.seconds)]:
        text += f" {listed([*map(Names(reader.info).entry, untimed)])} did not run on it."
    yield text
