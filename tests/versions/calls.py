"""A small call of each built-in problem, method, metric and theory curve. Give a new function one here.

The settings are independent of conf/exp, since changing an experiment changes no function.
"""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np

from rbench import measures, splits
from rbench.suites import coprime as arrays
from rbench.suites import demixing, detection, lppca, maxvar, tucker
from rbench.suites.coprime import metrics as coprime_metrics
from rbench.suites.coprime import study as coprime
from rbench.suites.lppca import refinement, subspace, wdbc
from rbench.suites.tucker import streams, tensors
from rbench.suites.tucker.applications import background, denoise, digits, faces, pickups, scenes
from tests.versions.record import Recorder


def record_all(folder):
    recorder = Recorder(folder)
    for calls in (
        _streams,
        _tensors,
        _lppca,
        _coprime,
        _demixing,
        _detection,
        _maxvar,
        _pictures,
        _videos,
        _counts,
        _libraries,
        _arrays,
        _measures,
    ):
        calls(recorder)
    return recorder


def _rng():
    return np.random.default_rng(2)


def _streams(r):
    r.problem(streams.problem, dim=6, rank=2, length=30, snr_db=0, outlier_at=9, change_after=18)
    for method in (streams.sta, streams.wta, streams.lrut, streams.instant_hosvd, streams.growing_batch):
        r.method(method, signed=False, rank=2)
    r.method(streams.dta, signed=False, rank=2, forgetting=0.8)
    for solver in ("svd", "fixed_point"):
        r.method(streams.dl1tucker, signed=False, rank=2, solver=solver, centre=True, process_probability=0.9)
    r.method(streams.dl1tucker, signed=False, rank=2)
    r.metrics(streams.mansse, streams.final_mansse, streams.change, streams.reliability)
    r.metrics(streams.rejected, streams.rejection_rate, streams.update_seconds)
    r.problem(streams.problem, length=20, outlier_probability=0.2)
    r.method(streams.dl1tucker, signed=False, rank=3)
    r.problem(streams.problem, order=2, dim=24, rank=9, length=8, snr_db=5)
    r.method(streams.dl1tucker, signed=False, rank=[9, 4], memory=4, threshold=0)
    r.alone(streams.ideal_rejection_rate, outlier_probability=0.1)


def _tensors(r):
    size = {"shape": [6, 7, 8], "ranks": [2, 3, 2], "core_std": 9}
    r.problem(tensors.problem, **size, outliers=5)
    r.method(tucker.horpca, sparsity=0.4)
    r.method(tensors.with_rank, signed=False, fit=tucker.hosvd, ranks=2, mode=2, rank=3)
    for method in (
        tucker.hosvd,
        tucker.hooi,
        tucker.l1hosvd,
        tucker.horpca_hosvd,
        tucker.rttd,
        tucker.l1hooi,
    ):
        r.method(method, signed=False, ranks=[2, 3, 2])
    r.metrics(tensors.nse, tensors.squared_error)
    r.problem(tensors.problem, shape=[40, 36, 50], ranks=4, core_std=30, outliers=50)
    for method in (tucker.hooi, tucker.l1hosvd, tucker.l1hooi):
        r.method(method, signed=False, ranks=4)
    r.problem(tensors.matrices, shape=[5, 6, 7], outliers=4)
    r.method(tucker.l1tucker2_exact, signed=False)
    r.method(tucker.glram, signed=False, rank=1)
    r.method(tucker.tpca_l1, signed=False, rank=2)
    for solver in (None, "exact", "bit_flip"):
        r.method(tensors.vectorised, solver=solver)
    X = r.problem(tensors.noise, shape=[5, 5, 5], variance=20)
    r.method(tucker.hosvd, signed=False, ranks=1)
    r.metrics(tensors.fibre_fit)
    r.method(tensors.l1hooi_trace, signed=False, ranks=2)
    r.metrics(tensors.l1_norms, tensors.smallest_gain)
    r.metrics(tensors.share_of_bound, data=X)
    r.alone(tensors.noise_level, **size)


def _lppca(r):
    r.problem(subspace.problem, dim=4, samples=6)
    r.method(lppca.pca, signed=False)
    r.method(lppca.lppca, rank=2, solver="bit_flip")
    r.method(lppca.lppca, p=0.5)
    r.metrics(subspace.nsse)
    r.problem(refinement.problem, samples=4)
    r.method(refinement.proximal, signed=False, rng=_rng(), iterations=25)
    r.metrics(refinement.stiefel_distance, refinement.draws)
    # The relaxed Q is singular, so that rounding picks its nearest orthonormal matrix. This one is not.
    r.data = replace(r.data, Q=_rng().random(r.data.Q.shape))
    r.method(refinement.procrustes, iterations=2)
    r.metrics(refinement.bound_ratio)
    r.problem(wdbc.problem, train=8, test=30, mislabelled=2)
    r.method(wdbc.pca_classifier, unit_norm=True)
    for method in (wdbc.nearest_neighbour, wdbc.pca_classifier, wdbc.lppca_classifier):
        r.method(method)
    r.metrics(wdbc.accuracy)


def _coprime(r):
    fixed = {
        "m": 2,
        "n": 3,
        "positions": None,
        "doas": [-40, -5, 25],
        "sources": None,
        "prior": [-90, 90],
        "snr_db": 3,
    }
    data = r.problem(coprime.problem, doas=fixed["doas"], snr_db=3, snapshots=40)
    for method in (
        coprime.selection,
        coprime.mmse,
        coprime.psr,
        coprime.hpsdt,
        coprime.structured,
        coprime.averaging,
    ):
        r.method(method)
    scores = coprime_metrics
    r.metrics(scores.squared_error, scores.nmse, scores.nsse, scores.doa_error, scores.unresolved)
    r.metrics(scores.doa_error, finder="root_music")
    r.method(coprime.structured_trace, iterations=4)
    r.metrics(scores.largest_rise, scores.step_nmse, scores.step_doa_error)
    r.metrics(scores.step_norms, data=data)
    r.problem(coprime.problem, n=5, sources=6, prior={"low": -50, "high": 40, "std": 30}, snapshots=3)
    r.method(coprime.mmse)
    r.method(coprime.averaging)
    r.metrics(scores.doa_error, scores.unresolved)
    for setting in (fixed, fixed | {"doas": None, "sources": 4}):
        for combiner in ("selection", "averaging", "mmse"):
            r.alone(
                coprime.closed_form,
                combiner=combiner,
                setting=setting,
                snapshots=40,
                lags=not setting["doas"],
            )
    r.alone(coprime.least_rmse, setting=fixed, snapshots=40)


def _demixing(r):
    r.problem(
        demixing.problem, measurements=40, sparsity=2, length=48, link="tanh", operator="subsampled_dct"
    )
    r.method(demixing.dht, max_iterations=10)
    r.problem(demixing.problem, measurements=40, sparsity=2, length=48, noise_std=0.05)
    r.method(demixing.oneshot)
    for method in (demixing.nlcd_lasso, demixing.lasso, demixing.dst, demixing.dht):
        r.method(method, tolerance=1e-3)
    r.metrics(demixing.cosine, demixing.success, demixing.coef_error, demixing.iterations)


def _detection(r):
    r.problem(detection.problem, snr_db=[5, 15], length=12, rank=3, miss=1, wrong=1)
    for method in (detection.matched_filter, detection.oracle):
        r.method(method, truth=r.truth)
    for method in (detection.prior, detection.omp, detection.sbl, detection.ka_fixed, detection.ka_learned):
        r.method(method)
    r.metrics(detection.statistics, detection.recall)
    values = _rng().exponential([1, 1, 4], (200, 3))
    for aggregate in (detection.threshold, detection.false_alarm_rate, detection.detection_rate):
        r.alone(aggregate, values=values, pfa=[0.01, 0.2])
    r.alone(detection.nominal_pfa, pfa=[0.01, 0.2])
    r.alone(detection.matched_filter_pd, snr_db=[0, 8], pfa=0.1)
    r.alone(detection.oracle_pd, snr_db=[0, 8], pfa=0.1, rank=3, length=12, supports=20)


def _maxvar(r):
    r.problem(maxvar.sparse_problem, features=30)
    r.method(maxvar.mvlsa, signed=False, rank=2, view_rank=4, ridge=0.1)
    r.method(maxvar.altmaxvar, rank=2, ridge=0.1, max_iterations=10)
    views = r.problem(maxvar.dense_problem, entities=30, features=5, factors=3, outliers=3, noise_std=0.5)
    r.method(maxvar.exact, signed=False, rank=2, ridge=0.1)
    r.method(maxvar.altmaxvar, rank=2, l21=0.3, inner_steps=2, max_iterations=20)
    r.metrics(maxvar.cost, data=views, rank=2, l21=0.3)
    r.metrics(maxvar.cost_trace, maxvar.dist, maxvar.fit, maxvar.leak, data=views)
    r.metrics(maxvar.iterations, maxvar.kept)


def _saved(r, name, **arrays):
    np.savez(path := r.folder / f"{name}.npz", **arrays)
    return str(path)


def _noisy(pictures, repeats, noise):
    exact = pictures.repeat(repeats, axis=0)
    return (exact + _rng().integers(noise, size=exact.shape)).astype(np.uint8)


def _pictures(r):
    images = _noisy(_rng().integers(40, size=(2, 8, 7)), 30, noise=200)
    given = {"path": _saved(r, "images", x=images, y=np.arange(60) // 30), "key": "x", "labels": "y"}
    r.problem(digits.problem, **given, train=8, test=20)
    r.method(digits.uncompressed)
    r.method(digits.vectorised, d=3)
    r.method(digits.vectorised, d=3, solver="fixed_point")
    r.method(digits.tucker, fit=tucker.l1hooi, d=3)
    r.metrics(digits.accuracy)
    r.problem(faces.problem, **given, size=[8, 7], train=8, test=20, noisy=True)
    r.method(faces.uncompressed, at=[8, 16])
    r.method(faces.ostd, at=[8, 16], rank=2)
    r.method(faces.tracked, at=[8, 16], tracker=partial(streams.dl1tucker, batch=5, window=0), ranks=[3, 2])


def _videos(r):
    path = _saved(r, "video", x=_noisy(_rng().integers(200, size=(2, 10, 12)), 24, noise=30))
    video = r.problem(background.problem, path=path, size=[10, 12], frames=10)
    r.method(background.lrut, rng=_rng())
    r.method(background.ostd, rank=2)
    for method in (background.adaptive_mean, background.dta, background.growing_batch):
        r.method(method)
    r.method(background.dl1tucker, window=4, redo=True)
    r.metrics(background.psnr)
    r.metrics(background.picture, data=video, part="foreground", at=[3, 15])
    halves = _rng().integers(15, size=(2, 10, 1, 3)) * _rng().integers(15, size=(2, 1, 12, 1))
    halves[0, :5] = halves[1, 5:] = 0
    path = _saved(r, "cut", x=_noisy(halves, 24, noise=10))
    video = r.problem(scenes.problem, path=path, size=[10, 12], frames=48, pixel_probability=0.1)
    r.method(scenes.dl1tucker, batch=8)
    for model in ("pca", "hooi", "l1hooi", "dta"):
        r.method(scenes.sscd, truth=r.truth, ranks=2 if model == "pca" else [2, 2, 1], model=model, history=8)
    r.metrics(scenes.alarms, scenes.true_changes, scenes.accuracy, scenes.false_alarms, scenes.missed)
    r.metrics(scenes.scene_pictures, data=video)


def _counts(r):
    maps = np.einsum("di,dj->dij", *_rng().uniform(0, 6, (2, 2, 9)))
    counts = _rng().poisson(maps[(np.arange(21) % 7 == 4).astype(int), None].repeat(4, axis=1))
    path = _saved(r, "counts", x=counts)
    r.problem(pickups.compression, path=path, cells=8, outliers=3)
    r.method(tucker.hosvd, signed=False, ranks=[None, 2, 2])
    r.metrics(pickups.compression_ratio)
    r.metrics(pickups.log_counts, hours=[1, 3])
    r.problem(pickups.anomalies, path=path, side=9)
    r.method(pickups.dl1tucker, rng=_rng(), rank=1)
    r.metrics(pickups.reliability, pickups.threshold, pickups.flagged, pickups.balanced_accuracy, pickups.auc)
    path = _saved(r, "tensor", x=tensors.problem(_rng(), [12, 10, 9], 2, 30, outliers=0)[0].round(3))
    r.problem(denoise.problem, path=path, ranks=2, fraction=0.01)
    r.alone(denoise.default_ranks, path=path)


def _libraries(r):
    """What users' own functions may call, and no experiment names."""
    X, stream = _rng().standard_normal((5, 12)), _rng().standard_normal((9, 5, 4))
    r.alone(tucker.pca, signed=False, X=X, rank=2)
    for solver in ("bit_flip", "fixed_point", "exact"):
        r.alone(tucker.l1pca, signed=False, X=X[:3, :7], rank=2, solver=solver)
    r.alone(tucker.multiply_modes, X=stream, matrices=[None, X.T, None])
    r.alone(tucker.reconstruct, tucker=(X, [stream[0].T, X]))
    r.alone(tucker.track, signed=False, tracker=tucker.DTA(2), stream=stream)
    for tracker in ("DTA", "STA", "WTA", "LRUT", "GrowingBatch", "InstantHOSVD", "DynamicL1Tucker"):
        r.alone(getattr(tucker, tracker), signed=False, then=partial(tucker.track, stream=stream), ranks=2)
    r.alone(lppca.objective, X=X, Q=stream[0], p=0.5)
    r.alone(lppca.nearest_orthonormal, Q=X.T)
    relaxation = r.alone(lppca.relax, signed=False, X=X[:3, :4], rank=2, p=0.5)
    r.alone(lppca.refine, signed=False, relaxation=relaxation, iterations=3)
    r.alone(demixing.SubsampledDCT, then=lambda A: A @ X[0], measurements=5, length=12, rng=_rng())
    atoms = r.alone(detection.fourier_atoms, length=12, frequencies=np.arange(20) / 20)
    r.alone(detection.sparse_bayes, dictionary=atoms, snapshots=X, iterations=5)
    r.alone(maxvar.objective, views=[X], solution=(np.eye(5, 2), [X[:2].T]), ridge=0.1, l21=0.2)


def _arrays(r):
    positions = r.alone(arrays.coprime_positions, m=2, n=3)
    scene, known = {"positions": positions, "doas": [-40, -5, 25]}, {"snapshots": 30, "powers": [1, 2, 3]}
    r.alone(arrays.coarray_size, positions=positions)
    r.alone(arrays.steering, **scene)
    r.alone(arrays.Prior, then=lambda prior: (prior.draw(_rng(), 3), prior.mean_response(positions)), std=30)
    R = r.alone(arrays.covariance, **scene, powers=2)
    r.alone(arrays.draw_covariance, rng=_rng(), R=R, snapshots=30)
    R = r.alone(arrays.sample_covariance, Y=r.alone(arrays.draw_snapshots, rng=_rng(), R=R, snapshots=30))
    r.alone(arrays.selection, R=R, positions=positions)
    r.alone(arrays.mmse, R=R, positions=positions, **known)
    Z = r.alone(arrays.averaging, R=R, positions=positions)
    r.alone(arrays.psr, Z=Z)
    r.alone(arrays.hpsdt, Z=Z)
    for function in (arrays.structured, arrays.music, arrays.root_music):
        r.alone(function, Z=Z, sources=3)
    r.alone(arrays.structured_steps, then=next, Z=Z, sources=3)
    r.alone(arrays.signal_subspace, then=lambda U: U @ U.conj().T, Z=Z, sources=3)
    r.alone(arrays.cramer_rao, **scene, **known)
    for combiner in ("selection", "averaging", "mmse"):
        r.alone(arrays.expected_error, combiner=combiner, **scene, **known)


def _measures(r):
    result = {"estimate": [1.5, 0.2], "se": [0.3, 0.3], "pvalue": [0.01, 0.3], "objective": [9, 3, 1.5, 1.1]}
    needs = {
        measures.gap_at_budget.function: {"budget": 2},
        measures.cost_to_tolerance.function: {"tolerance": 1},
    }
    for function in {getattr(measures, name).function for name in measures.__all__}:
        r.alone(function, estimate=SimpleNamespace(**result), truth=1.0, **needs.get(function, {}))
    for stratify in (False, True):
        data = _rng().random((20, 2)), np.arange(20) % 2
        r.alone(splits.holdout, rng=_rng(), data=data, stratify=stratify)
