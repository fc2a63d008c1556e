"""Describe a study as plain data, so that a report needs the results folder alone."""

from dataclasses import replace

import yaml

from rbench.store.catalog import Catalog, method_info
from rbench.store.presentation import plain, present
from rbench.store.view import MethodInfo, MetricInfo, StudyInfo
from rbench.study import checks
from rbench.study.binding import BoundStudy
from rbench.study.options import Options


def describe_study(bound: BoundStudy, options: Options, catalog: Catalog | None = None) -> StudyInfo:
    """`catalog` adds the methods that are stored but no longer part of the study."""
    study = bound.study
    methods = {name: method_info(bound, name) for name in bound.methods}
    for record in catalog.methods if catalog else ():
        methods.setdefault(record.label, replace(MethodInfo(**record.shown), current=False))
    taken_by_methods = set().union(*(call.axes for call in bound.methods.values())) - bound.problem.axes
    return StudyInfo(
        name=str(study.name),
        methods=methods,
        metrics={name: _metric_info(bound, name) for name in bound.metrics},
        realizations=bound.realizations,
        baseline=bound.baseline,
        axes=list(bound.grid.axes),
        method_axes=[name for name in bound.grid.axes if name in taken_by_methods],
        examples={name: output.count for name, output in bound.outputs.items() if output.count},
        references={name: metric for name, (_, metric) in bound.references.items()},
        seed=bound.seed,
        precision=options.precision,
        events=options.events,
        floor=options.floor,
        test_share=bound.test_share,
        description=str(study.description),
        source=str(study.source),
        notes=[str(note) for note in checks.listed(study.notes)],
        claims=plain("claims", checks.listed(study.claims)),
        config=options.config or _outline(bound, options),
        command=options.command,
        **vars(present(study, options.folder)),
    )


def _metric_info(bound: BoundStudy, name: str) -> MetricInfo:
    metric, target = bound.metrics[name], bound.targets.get(name)
    return MetricInfo(
        aggregate=metric.aggregate if isinstance(metric.aggregate, str) else "function",
        better=metric.better if isinstance(metric.better, str) else "near",
        target=None if isinstance(target, str) else target,
        target_axis=target if isinstance(target, str) else None,
        dims=list(bound.outputs[name].value_coords),
        range=[None if end is None else float(end) for end in metric.range],
        pad=metric.pad,
        finite=metric.finite,
        timing=metric.timing,
    )


def _outline(bound: BoundStudy, options: Options) -> str:
    """What a study file would say, for a study that was built in Python."""
    outline = {
        "problem": {"_target_": bound.problem.target, **bound.problem.shown_settings},
        "grid": bound.grid.labels,
        "methods": {name: {"_target_": c.target, **c.shown_settings} for name, c in bound.methods.items()},
        "metrics": {
            name: {"_target_": o.call.target, **o.call.shown_settings} for name, o in bound.outputs.items()
        },
        "baseline": bound.baseline,
        "realizations": bound.realizations,
        "seed": bound.seed,
        **({} if options.only is None else {"only": options.only}),
    }
    return yaml.safe_dump(outline, sort_keys=False, allow_unicode=True, default_flow_style=None)
