"""Heat maps of a metric, and the images of examples."""

from dataclasses import replace
from typing import Any

import numpy as np

from rbench.analysis.selection import NotInRun
from rbench.report.panels import Columns, Facets, Panel, at, is_numeric
from rbench.report.plotter import Plotter


class HeatMaps(Plotter):
    def _panels(self) -> tuple[Facets, list[Panel]]:
        x, y = str(self.spec.x), str(self.spec.y)
        statistics = self._all_statistics()
        self._remark_on_missing(list(statistics.values()))
        values = {metric: part["value"] for metric, part in statistics.items()}
        labels = self._labels(values)
        for metric, array in values.items():
            if not {x, y} <= set(array.dims):
                raise NotInRun(f"{metric} does not have both {x} and {y}")
            order = [dim for dim in (x, y) if is_numeric(array[dim].values)]
            statistics[metric] = {name: statistics[metric][name].sortby(order) for name in ("value", "share")}
        facets = self._facets(labels, [x, y], ["estimator"])
        panels = []
        for point in facets.points:
            array, share = (at(one, point).transpose(y, x) for one in statistics[point["metric"]].values())
            xticks, yticks = ([*map(self.names.value, array[dim].values.tolist())] for dim in (x, y))
            panel = Panel(
                title=self._title(point),
                xlabel=self.names(x),
                ylabel=self.names(y),
                xticks=xticks,
                yticks=yticks,
                variable=self._axis_label([point["metric"]]),
            )
            if array.notnull().any():
                rows, columns = np.meshgrid(array[y].values, array[x].values, indexing="ij")
                numbers = {y: rows.ravel(), x: columns.ravel(), "value": self._shown(array).ravel()}
                numbers["share"] = share.values.ravel()
                panel = replace(panel, picture=self._shown(array), numbers=point | numbers)
            panels.append(panel)
        return facets, panels


class Images(Plotter):
    def _panels(self) -> tuple[Facets, list[Panel]]:
        arrays = {name: self._realization(name) for name in self.spec.variables}
        inside: dict[str, tuple[Any, ...]] = {}
        for name, array in arrays.items():
            own = [dim for dim in array.dims if dim not in self.reader.dims]
            if len(own) < 2:
                raise NotInRun(f"{name} has fewer than two axes of its own")
            inside[name] = tuple(own[-3:] if len(own) > 2 and array.sizes[own[-1]] in (3, 4) else own[-2:])
        labels = self._labels(arrays)
        facets = self._facets(labels, [dim for dims in inside.values() for dim in dims], ["estimator"])
        panels = []
        for point in facets.points:
            picture = at(arrays[point["metric"]], point).transpose(*inside[point["metric"]]).values
            unnamed = ["metric"] if len(arrays) == 1 else []
            unnamed += ["estimator"] if len(self.spec.methods) == 1 else []
            shown = {dim: value for dim, value in point.items() if dim not in unnamed}
            title = self.names.point(shown, between="\n")
            panel = Panel(title=title, variable=point["metric"])
            if not np.isnan(picture).all():
                columns = picture.reshape(len(picture), -1).T.astype(np.float32)
                numbers: Columns = {inside[point["metric"]][0]: np.arange(len(picture))}
                numbers |= {str(index): column for index, column in enumerate(columns)}
                panel = replace(panel, picture=picture, numbers=point | numbers)
            panels.append(panel)
        return facets, panels
