"""The report's account of its statistics, for a paper's methods section."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rbench import __version__
from rbench.analysis.sample import REPLICATES
from rbench.analysis.selection import plain
from rbench.report.findings import Report
from rbench.report.wording import counted

REFERENCES = {  # by the form in which the text cites them
    "Efron 1979": "Efron, B. (1979). Bootstrap methods: another look at the jackknife. "
    "The Annals of Statistics 7, 1-26.",
    "Hall 1992": "Hall, P. (1992). On the removal of skewness by transformation. "
    "Journal of the Royal Statistical Society, Series B 54, 221-228.",
    "Korn and Graubard 1998": "Korn, E. L. and Graubard, B. I. (1998). Confidence intervals for proportions with "
    "small expected number of positive counts estimated from survey data. Survey Methodology 24, 193-201.",
    "Morris, White and Crowther 2019": "Morris, T. P., White, I. R. and Crowther, M. J. (2019). "
    "Using simulation studies to evaluate statistical methods. Statistics in Medicine 38, 2074-2102.",
    "Nadeau and Bengio 2003": "Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. "
    "Machine Learning 52, 239-281.",
    "Wilson 1927": "Wilson, E. B. (1927). Probable inference, the law of succession, and statistical inference. "
    "Journal of the American Statistical Association 22, 209-212.",
}
_JACKKNIFE = "a jackknife interval corrected for skewness (Hall 1992)"
_MORRIS = (
    f"the Monte Carlo standard error for normal estimates (Morris, White and Crowther 2019) and {_JACKKNIFE}"
)
_AGGREGATES = {
    "mean": "the mean, with Student's interval extended for skewness (Hall 1992)",
    "binary": "a proportion, with the score interval (Wilson 1927)",
    "rms": f"the root mean square, with {_JACKKNIFE}",
    "sd": f"the standard deviation, with {_JACKKNIFE}",
    "empirical_se": f"the standard deviation of the estimates, with {_MORRIS}",
    "se_error": f"the relative error of the model's standard error, with {_MORRIS}",
    "median": "the median, with the distribution-free interval between two order statistics",
    "rate": "all events over all trials, with the Clopper-Pearson interval at the effective number of trials "
    "(Korn and Graubard 1998)",
    "function": f"a function of all realizations, with an interval from {REPLICATES} bootstrap resamples "
    "(Efron 1979)",
}


@dataclass(frozen=True)
class Methods:
    text: str
    references: list[str]


def methods_of(report: Report) -> Methods:
    text = " ".join([*_design(report), *_intervals(report), *_comparisons(report)])
    return Methods(text, [reference for citation, reference in REFERENCES.items() if citation in text])


def _with_and(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _design(report: Report) -> Iterator[str]:
    info, names = report.info, report.names
    methods = counted(len({entry.method for entry in report.entries}), "method")
    yield f"We ran {methods} on the same random data, with {report.extent} (rbench {__version__}, seed {info.seed})."
    layout = next(iter(report.summaries.values()))["value"]
    if axes := [axis for axis in info.axes if axis in layout.dims]:
        sizes = [f"{names(axis)} ({counted(layout.sizes[axis], 'value')})" for axis in axes]
        yield f"The grid {'crosses' if len(axes) > 1 else 'varies'} {_with_and(sizes)}."
    if info.events or info.floor:
        rules = [f"at least {info.events} realizations had had an event"] if info.events else []
        rules += [f"the upper 95% bound was below {plain(info.floor)}"] if info.floor else []
        yield f"Each method stopped at each point at the first of fixed checkpoints at which {' or '.join(rules)}."
    if tuned := list(dict.fromkeys(names(choice.axis) for choice in report.tuning)):
        yield f"{_with_and(tuned)} {'were' if len(tuned) > 1 else 'was'} tuned on separate realizations."


def _intervals(report: Report) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for metric in report.summaries:
        kind: str = "binary" if metric in report.binary else report.info.metrics[metric].aggregate
        groups.setdefault(kind, []).append(report.names(metric))
    for kind, metrics in groups.items():
        yield f"For {_with_and(metrics)} we report {_AGGREGATES[kind]}."
    if report.info.test_share:
        yield (
            "The realizations are random splits of one data set, so each method's own standard error and 95% "
            "interval describe its average over the splits of that data set, and not its result on new data."
        )
    else:
        yield (
            "Standard errors and 95% intervals describe only the Monte Carlo error, which comes from what is "
            "drawn anew in each realization."
        )
    if any(((summary["share"] < 1) & (summary["count"] > 0)).any() for summary in report.summaries.values()):
        yield "Each value is made of the realizations in which the method gave a result, and their share is stated."


def _comparisons(report: Report) -> Iterator[str]:
    if len(report.entries) < 2 or report.baseline is None:
        return
    yield (
        f"Comparisons with {report.names.entry(report.baseline)} are paired by realization, by the delta method, with "
        "Bonferroni's correction for the number of methods and, in those at single points, of grid points."
    )
    if share := report.info.test_share:
        yield f"Their variances allow for splits that overlap and hold out {100 * share:g}% (Nadeau and Bengio 2003)."
    if any(report.info.metrics[metric].better == "near" for metric in report.boards):
        yield "Where a metric has a target, methods are ranked by their distance from it at each point."
    if any((board.columns["share"] < 1).any() for board in report.boards.values()):
        yield "A verdict also has to hold when missing results are given the worst value that was observed."
