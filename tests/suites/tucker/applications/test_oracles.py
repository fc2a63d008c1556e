"""The applications' methods against literal NumPy and scikit-learn."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from rbench import InputError
from rbench.suites import tucker
from rbench.suites.tucker.applications import background, digits, faces
from rbench.suites.tucker.applications.ostd import OSTD
from rbench.suites.tucker.applications.sscd import MODELS, SSCD
from tests.reference import applications as literal
from tests.reference import tucker as literal_tucker


def clip(*shape):
    """Two noisy scenes of 15 frames on the scale 0-1, with a bright spot that moves."""
    rng = np.random.default_rng(0)
    video = rng.uniform(0.1, 0.5, (2, *shape)).repeat(15, axis=0)
    for t, frame in enumerate(video):
        frame[t % len(frame), :2] = 1
    return video + rng.normal(0, 0.01, video.shape)


@pytest.mark.parametrize(("shape", "rank"), [((37, 41), 10), ((16, 16, 3), 3), ((5, 3), 1)])
def test_ostd_gives_the_literal_backgrounds(shape, rank):
    video = clip(*shape)
    video[3] = 0
    expected = 255 * np.array(list(literal.ostd(video, rank)))
    np.testing.assert_allclose(background.ostd(255 * video, rank), expected, atol=1e-6)


def test_ostd_starts_at_the_first_frame_that_is_not_black():
    video, model = clip(8, 9), OSTD()
    assert not model.update(np.zeros((8, 9))).any()
    np.testing.assert_allclose(list(map(model.update, video)), list(literal.ostd(video)), atol=1e-8)


def test_ostd_refuses_misuse():
    model = OSTD()
    with pytest.raises(InputError, match="before its first update"):
        model.coefficients(np.ones((2, 3)))
    model.update(np.ones((2, 3)))
    with pytest.raises(InputError, match=r"first had \(2, 3\)"):
        model.update(np.ones((3, 2)))


def test_the_adaptive_mean_and_dta_about_it_follow_their_formulas():
    video = 255 * clip(8, 9)
    means = np.array(list(literal.adaptive_mean(video, 0.7)))
    np.testing.assert_allclose(background.adaptive_mean(video, 0.7), means)
    moving = video - means
    projected = map(literal_tucker.approximate, moving, literal_tucker.dta(moving, [2, 2], 0.7), strict=False)
    np.testing.assert_allclose(background.dta(video, 2, 0.7), means + list(projected))


def test_redoing_changes_only_the_frames_before_a_reset():
    video = 255 * clip(12, 12)
    plain, redone = (
        background.dl1tucker(video, 1, batch=14, window=4, threshold=0.9, redo=redo)[:18]
        for redo in (False, True)
    )
    assert np.flatnonzero((plain != redone).any(axis=(1, 2))).tolist() == [14, 15, 16]


def test_psnr_is_in_decibels_and_finite():
    truth = np.zeros((3, 2, 2))
    estimate = truth + np.reshape([255, 2.55, 0], (3, 1, 1))
    np.testing.assert_allclose(background.psnr(estimate, truth), [0, 40, 100])


@pytest.mark.parametrize("model", MODELS)
def test_sscd_gives_the_literal_scores_and_alarms_and_its_best_drift_finds_the_changes(model):
    rng, ranks = np.random.default_rng(0), 2 if model == "pca" else [2, 2, 1]
    scenes = 255 * rng.random((3, 12, 1, 1)) * rng.random((3, 1, 14, 1)) * rng.random((3, 1, 1, 3))
    video = rng.normal(scenes.repeat(15, axis=0), 3)
    detector = SSCD(video, ranks, model, history=6)
    best = detector.best_drift([15, 30])
    assert list(detector.alarms(best)) == [15, 30]
    for drift in (best, 4000, 0):
        alarms, residuals = literal.sscd(video, ranks, model, 6, drift, 1e4)
        assert list(detector.alarms(drift, 1e4)) == alarms
        starts = {t: max([0, *(alarm for alarm in alarms if alarm < t)]) for t in residuals}
        assert {t: detector.residual(start, t) for t, start in starts.items()} == pytest.approx(residuals)


@pytest.fixture
def split():
    rng = np.random.default_rng(0)
    return digits.Split(255 * rng.random((12, 6, 5)), np.arange(12) // 4, 255 * rng.random((40, 6, 5)))


def test_compressed_images_are_classified_as_scikit_learn_does(split):
    def nearest(features):
        train, test = (features(images).reshape(len(images), -1) for images in (split.train, split.test))
        return KNeighborsClassifier(1).fit(train, split.labels).predict(test).tolist()

    _, left, right = literal_tucker.hosvd(split.train, [None, 2, 2])
    components = np.linalg.svd(split.train.reshape(12, -1)).Vh[:4].T
    assert digits.uncompressed(split).tolist() == nearest(lambda X: X)
    assert digits.tucker(split, tucker.hosvd, 2).tolist() == nearest(lambda X: left.T @ X @ right)
    assert digits.vectorised(split, 2).tolist() == nearest(lambda X: X.reshape(len(X), -1) @ components)


def test_the_online_svm_is_a_linear_one_on_the_images_so_far(split):
    train, test = (images.reshape(len(images), -1) / 255 for images in (split.train, split.test))
    expected = [SVC(kernel="linear").fit(train[:n], split.labels[:n]).predict(test) for n in (7, 12)]
    np.testing.assert_array_equal(faces.uncompressed(split, [3, 7, 12, 20]), [np.zeros(40), *expected])
    np.testing.assert_array_equal(
        digits.uncompressed(split, lambda: SVC(kernel="linear", C=255**-2)), expected[1]
    )
