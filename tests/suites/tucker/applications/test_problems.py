"""What the applications make of a file."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from rbench import InputError
from rbench.suites.tucker import hosvd, reconstruct
from rbench.suites.tucker.applications import background, denoise, digits, faces, pickups, scenes
from tests.datasets.files import pixels


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def save(tmp_path):
    def write(*arrays):
        np.savez(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.npz", *arrays)
        return str(path)

    return write


def test_training_and_test_images_differ_and_keep_their_classes(rng, save):
    path = save(np.arange(60.0).repeat(4).reshape(60, 2, 2), np.arange(60) % 3)
    split, truth = digits.problem(rng, path, train=5, alpha=0)
    train, test = split.train[:, 0, 0], split.test[:, 0, 0]
    assert sorted([*train, *test]) == list(range(60)) and np.bincount(split.labels).tolist() == [5, 5, 5]
    assert (train % 3 == split.labels).all() and (test % 3 == truth).all()
    with pytest.raises(InputError, match="class 0 has 20 images"):
        digits.problem(rng, path, train=20)


def test_training_images_get_the_stated_noise(rng, save):
    path = save(np.full((2002, 8, 8), 100.0), np.arange(2002) % 2)
    split, _ = digits.problem(rng, path, train=1000, alpha=0.2, beta=0.5)
    noise = split.train - 100
    hit = noise.any(axis=(1, 2))
    found = hit.mean(), (noise[hit] > 0).mean(), np.sqrt(np.square(noise[noise > 0]).mean())
    assert found == pytest.approx((0.2, 0.5, 1000), rel=0.1) and (split.test == 100).all()
    assert (faces.problem(rng, path, noisy=True, noise_variance=0)[0].train == 100).all()
    noise = faces.problem(rng, path, train=1000, noisy=True)[0].train - 100
    assert not noise[:5].any() and (noise[5:].mean(), noise[5:].var()) == pytest.approx((2, 5), rel=0.03)


def test_a_day_is_pooled_and_one_hour_gets_the_outliers(rng, save):
    counts = pixels(2, 3, 8, 12)
    X, clean = pickups.compression(rng, save(counts), day=2, cells=6, outliers=5)
    np.testing.assert_array_equal(clean, counts[1].reshape(3, 4, 2, 6, 2).sum(axis=(2, 4)))
    assert sorted(np.count_nonzero(X - clean, axis=(1, 2))) == [0, 0, 5]


def test_frostts_map_gives_the_shape_and_compression_ratio_of_the_thesis(rng, tmp_path):
    (tmp_path / "uber.tns").write_text("1 1 1 1 2\n183 24 1140 1717 3\n")
    X, clean = pickups.compression(rng, str(tmp_path / "uber.tns"))
    assert X.shape == (24, 57, 86)
    assert pickups.compression_ratio(hosvd(X, [None, 3, 3]), clean) == pytest.approx(182.40, abs=0.005)


def test_daily_maps_are_the_busiest_square_and_saturdays_are_scored(rng, save):
    counts = np.ones((14, 2, 9, 8))
    counts[:, :, 4:7, 2:5] += pixels(14, 2, 3, 3)
    days, week = pickups.anomalies(rng, save(counts), side=3)
    np.testing.assert_array_equal(days.maps, counts[:, :, 4:7, 2:5].sum(axis=1))
    assert days.known.tolist() == [0, 1, 2, 3, 6] and np.flatnonzero(week == 5).tolist() == [4, 11]
    scores = np.ones(14)
    scores[[4, 5, 13]], scores[days.known] = 0, np.nan
    assert pickups.flagged((scores, 0.5), week).tolist() == [1, 0, 0, 0, 0, 0.5, 0.5]
    scored = (week <= 5) & ~np.isnan(scores)
    assert pickups.auc((scores, 0.5), week) == pytest.approx(roc_auc_score(week[scored] < 5, scores[scored]))
    assert pickups.balanced_accuracy((scores, 0.5), week) == pytest.approx((0.5 + 0.8) / 2)


def test_scenes_are_joined_at_the_smaller_size_with_their_medians_as_truth(rng, save):
    first, second = pixels(5, 4, 6), np.full((7, 8, 12), 9)
    video, truth = background.problem(rng, [save(first), save(second)], frames=5)
    np.testing.assert_array_equal(video, [*first, *second[:5, :4, :6]])
    np.testing.assert_array_equal(truth, [np.median(first, axis=0)] * 5 + [*second[:5, :4, :6]])
    with pytest.raises(InputError, match="has 5"):
        background.problem(rng, save(first), frames=6)


def test_the_first_cut_is_centred_and_alarms_are_scored_by_frame(rng, save):
    path = save(pixels(3, 4, 6).repeat([30, 7, 23], axis=0))
    video, truth = scenes.problem(rng, path, frames=20, frame_probability=1, pixel_probability=1)
    assert set(video.flat) == {0, 255} and np.flatnonzero(scenes.true_changes([], truth)).tolist() == [10, 17]
    scores = [metric([3, 10, 18], truth) for metric in (scenes.accuracy, scenes.false_alarms, scenes.missed)]
    assert scores == [17 / 20, 2, 1]
    assert scenes.clean(scenes.problem(rng, path, changes=[31])[1])[1] == (30,)
    with pytest.raises(InputError, match=r"no cut.*problem\.changes"):
        scenes.problem(rng, save(pixels(30, 4, 6)))


@pytest.mark.parametrize("noise", [0, 1])
def test_default_ranks_are_the_true_ones_and_colours_stay_whole(noise, rng, save):
    shape, ranks = (30, 25, 20, 3), [4, 3, 5, 3]
    factors = [np.linalg.qr(rng.normal(size=sizes)).Q for sizes in zip(shape, ranks, strict=True)]
    X = reconstruct((rng.normal(size=ranks), factors))
    assert denoise.default_ranks(save(X / X.std() + noise * rng.normal(size=shape))) == ranks


def test_denoise_corrupts_the_stated_share_of_a_tensor(rng, save):
    tensor = 1e-7 * rng.normal(size=(50, 1, 40, 20))
    X, clean = denoise.problem(rng, save(tensor), 2, fraction=0.05, strength=30)
    np.testing.assert_array_equal(clean, tensor[:, 0])
    outliers = (X - clean)[clean != X]
    assert outliers.size == 2000 and outliers.std() == pytest.approx(30e-7, rel=0.06)
    with pytest.raises(InputError, match="nothing to recover"):
        denoise.default_ranks(save(np.ones((4, 4))))
