"""Each experiment from a tiny file to its report."""

import numpy as np
import pandas as pd
import pytest

import rbench
from rbench.store.view import Status
from tests.datasets import files


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch, tmp_path):
    monkeypatch.setenv("RBENCH_MIRROR", "offline:")
    monkeypatch.setenv("RBENCH_DATA", str(tmp_path / "data"))


def noisy(pictures, repeats):
    exact = pictures.repeat(repeats, axis=0)
    return exact // 2 + files.pixels(*exact.shape) // 32


def run(name, path, *overrides, report=False, setting="problem.path"):
    options = {"realizations": 2, "cluster": "serial", "report": report, "quiet": True}
    results = rbench.run(f"+exp={name}", overrides=[f"{setting}={path}", *overrides], **options)
    assert (results.status == Status.OK).all()
    return results


def verdicts(results):
    return set(pd.read_csv(f"{results.attrs['out']}/report/claims.csv").verdict)


@pytest.fixture
def mnist(project):
    return files.write_mnist(
        project.folder / "digits", noisy(files.pixels(5, 10, 10), 15), np.arange(75) // 15
    )


@pytest.mark.parametrize("name", ["mnist_rank", "mnist_images", "mnist_pixels"])
def test_distinct_digits_are_told_apart(name, mnist):
    results = run(name, mnist, "grid.d=[5]", "grid.alpha=[0,0.3]", "grid.beta=[0.8]")
    assert (results.accuracy.sel(alpha=0) == 1).all()


def test_distinct_faces_are_told_apart_and_claims_about_yale_are_not_tested(project):
    for name, face in zip(["yaleB02", "yaleB23"], files.pixels(2, 1, 20, 12), strict=True):
        files.write_images(project.folder / "others" / name, noisy(face, 12), "{}.pgm")
    results = run("faces", "./others", "problem.train=10", "vars.ranks=[4,3]", report=True)
    assert (
        results.accuracy.sel(t=20, noise_variance=[0, 5], estimator=["svm", "dl1tucker", "dta"]) == 1
    ).all()
    assert verdicts(results) == {"not tested"}
    assert "Data: others" in (project.folder / results.attrs["out"] / "report/index.html").read_text("utf-8")


@pytest.fixture
def uber(project):
    """Three weeks from a Tuesday, whose Saturdays have another map."""
    maps = 5.0 * files.pixels(2, 1, 12, 1) * files.pixels(2, 1, 1, 14) / 255
    counts = np.random.default_rng(0).poisson(maps[(np.arange(21) % 7 == 4).astype(int)].repeat(3, axis=1))
    return files.write_tns(project.folder / "pickups.tns.gz", counts)


@pytest.mark.parametrize("name", ["uber_compression", "uber_outliers"])
def test_outliers_spoil_the_compression_of_a_day(name, uber):
    error = run(name, uber, "grid.d=[3]", "grid.outliers=[0,12]").nre.sel(estimator="hooi")
    assert error.sel(outliers=0).max() < 0.001 < error.sel(outliers=12).min()


def test_saturdays_are_flagged_and_a_declared_copy_tests_the_claims(uber):
    results = run("uber_anomaly", uber, "methods.dl1tucker.rank=1", report=True, setting="problem.path.copy")
    assert (results.flagged.sel(weekday="Sat") == 1).all() and "not tested" not in verdicts(results)


def test_backgrounds_are_found_until_the_scene_changes(project):
    for name, scene in zip("ab", files.pixels(2, 1, 12, 16, 3), strict=True):
        files.write_video(project.folder / f"{name}.avi", noisy(scene, 14))
    results = run("video_background", "[a.avi,b.avi]", "problem.frames=12", "vars.shown=[6,18]", report=True)
    assert (results.psnr.sel(t=12) > 30).all() and (results.psnr.sel(t=13) < 30).all()
    assert (project.folder / results.attrs["out"] / "report/foregrounds.png").exists()


def test_a_cut_is_found_at_its_frame(project):
    video = files.pixels(2, 12, 1, 3) // 16 * (files.pixels(2, 1, 16, 1) // 16)
    video[0, :6] = video[1, 6:] = 0
    files.write_images(project.folder / "frames", noisy(video, 25))
    results = run("scene_change", "./frames", "grid.pixel_probability=[0,0.1]")
    assert (results.accuracy.sel(pixel_probability=0) == 1).all()
    assert (results.alarms.sel(pixel_probability=0, t=26) == 1).all()


def test_denoise_recovers_a_clean_tensor_and_another_content_is_another_study(project):
    def errors(noise):
        rng = np.random.default_rng(0)
        X = np.einsum("ir,jr,kr->ijk", *rng.normal(size=(3, 20, 2)))
        np.save("x.npy", X + noise * rng.normal(size=X.shape))
        results = run("denoise", "x.npy", "grid.strength=[0,100]")
        return results.attrs["out"], results.mnse.mean("realization")

    (out, exact), (other, rough) = errors(0), errors(0.1)
    assert out != other and exact.sel(strength=0).max() < 1e-20 < rough.sel(strength=0).min()
    assert exact.sel(strength=100).min() > 0.01


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [("denoise", [], r"problem\.path=FILE"), ("uber_anomaly", ["problem.path=toy.py"], "cannot be read")],
)
def test_bad_data_end_a_run_before_anything_is_written(name, overrides, message, project):
    with pytest.raises(rbench.InputError, match=message):
        rbench.run(f"+exp={name}", overrides=overrides, cluster="serial", out=project.out)
    assert not project.out.exists()
