"""Downloads, from a server of the test's own on loopback."""

import io
import os
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pooch
import pytest

import rbench
from rbench import InputError
from rbench.datasets import fetch, read_array, read_frames, read_labelled
from rbench.datasets.sources import SOURCES
from tests.datasets import files

COUNTS = files.pixels(2, 3, 6, 5)


class Handler(SimpleHTTPRequestHandler):
    def log_request(self, *_):
        self.server.requests.append(self.path)

    def copyfile(self, source, output):
        output.write(source.read(self.server.most_bytes))


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Serves its `folder` as the mirror, so that no test can reach an official address."""
    (folder := tmp_path / "served").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.folder, server.requests, server.most_bytes = folder, [], None
        monkeypatch.setenv("RBENCH_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("RBENCH_DATA", os.fspath(tmp_path / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def publish(server, monkeypatch):
    """Take the served files of a set for the published ones."""

    def set_checksums(name):
        served = [
            file._replace(checksum=f"sha256:{pooch.file_hash(server.folder / file.name)}")
            for file in SOURCES[name].files
        ]
        monkeypatch.setitem(SOURCES, name, SOURCES[name]._replace(files=tuple(served)))

    return set_checksums


def test_a_set_is_downloaded_once_with_a_progress_bar(server, capsys):
    files.write_tns(server.folder / "uber.tns.gz", COUNTS)
    path = fetch("uber")
    assert "100%" in capsys.readouterr().err
    np.testing.assert_array_equal(read_array(path), COUNTS)
    assert fetch("uber") == path and server.requests == ["/uber.tns.gz"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no umask")
def test_a_group_can_share_what_is_downloaded(server, tmp_path):
    files.write_images(tmp_path / "CroppedYale/yaleB02", files.pixels(1, 4, 4))
    files.write_zip(server.folder / "CroppedYale.zip", tmp_path / "CroppedYale")
    before = os.umask(0o002)
    try:
        fetch("yale")
    finally:
        os.umask(before)
    modes = {path.name: path.stat().st_mode & 0o060 for path in (tmp_path / "data").rglob("*")}
    assert "CroppedYale.zip" in modes and modes == dict.fromkeys(modes, 0o060)


def test_mnist_must_have_its_checksums_when_it_comes_and_later(server, publish, tmp_path):
    images = files.pixels(6, 28, 28)
    files.write_mnist(server.folder, images, np.arange(6) // 3)
    with pytest.raises(InputError, match="does not have the published checksum"):
        fetch("mnist")
    assert not list(tmp_path.glob("data/mnist/[!.]*"))
    publish("mnist")
    assert sorted(read_labelled(fetch("mnist"))["0"].tolist()) == sorted(images[:3].tolist())
    damaged = files.truncate(tmp_path / "data/mnist/t10k-images-idx3-ubyte.gz")
    with pytest.raises(InputError, match=r"t10k-images.*checksum.*Delete it"):
        fetch("mnist")
    assert damaged.exists()


def test_caviar_is_a_folder_of_mpeg_clips(server, publish):
    for file in SOURCES["caviar"].files:
        files.write_video(server.folder / file.name, files.pixels(8, 32, 48, 3), "mpeg2video", "yuv420p")
    publish("caviar")
    assert read_frames(f"{fetch('caviar')}/Walk1.mpg").shape == (8, 32, 48, 3)


def test_yale_is_unpacked_and_its_ambient_pictures_are_skipped(server, tmp_path):
    faces, subject = files.pixels(3, 12, 10), tmp_path / "CroppedYale/yaleB02"
    files.write_images(subject, faces, "yaleB02_P00A+00{}E+00.pgm")
    files.write_images(subject, files.pixels(1, 20, 30), "yaleB02_P00_Ambient.pgm")
    files.write_zip(server.folder / "CroppedYale.zip", subject.parent)
    np.testing.assert_array_equal(read_labelled(fetch("yale"))["yaleB02"], faces)


def test_gigabytes_need_a_yes_and_serve_all_three_videos(server, publish, tmp_path, monkeypatch):
    videos = {"cdnet_ptz": 2, "cdnet_badminton": 3, "cdnet_zoom": 4}
    for name, count in videos.items():
        files.write_images(tmp_path / SOURCES[name].inside, files.pixels(count, 8, 8, 3), "in{:06}.jpg")
    files.write_zip(server.folder / "dataset2014.zip", tmp_path / "dataset")
    for name in videos:
        publish(name)

    def answer(text, terminal):
        monkeypatch.setattr("sys.stdin", stdin := io.StringIO(text))
        stdin.isatty = lambda: terminal

    for text, terminal in [("y\n", False), ("\n", True), ("no\n", True)]:
        answer(text, terminal)
        with pytest.raises(InputError, match=r"3\.9 GB.*ask=false"):
            fetch("cdnet_ptz")
    assert not server.requests
    answer("y\n", True)
    assert {name: len(read_frames(fetch(name))) for name in videos} == videos
    assert fetch("cdnet_ptz", folder=tmp_path / "other", ask=False).startswith(os.fspath(tmp_path / "other"))
    assert len(server.requests) == 2


def test_offline_the_message_says_which_file_to_put_where(server, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        mirror = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match="no connection") as error:
            fetch("uber", mirror=mirror)
        assert f"put this file in {tmp_path / 'data/uber'}:\n  {mirror}/uber.tns.gz" in str(error.value)
        by_hand = files.write_tns(tmp_path / "data/uber/uber.tns.gz", COUNTS)
        assert fetch("uber", mirror=mirror) == os.fspath(by_hand)


def test_a_failed_download_leaves_nothing_and_can_be_repeated(server, tmp_path):
    with pytest.raises(InputError, match="answers 404"):
        fetch("uber")
    files.write_tns(server.folder / "uber.tns.gz", COUNTS)
    server.most_bytes = 100
    with pytest.raises(InputError, match="broken"):
        fetch("uber")
    assert not list(tmp_path.glob("data/uber/[!.]*"))
    server.most_bytes = None
    assert read_array(fetch("uber")).shape == COUNTS.shape


def test_a_page_sent_in_place_of_a_zip_file_is_not_kept(server, tmp_path):
    (server.folder / "CroppedYale.zip").write_text("<html>This page has moved.</html>")
    with pytest.raises(InputError, match=r"cannot download yale \(what came is not a \.zip file"):
        fetch("yale")
    assert not list(tmp_path.glob("data/yale/[!.]*"))


def test_an_unknown_set_gets_a_hint():
    with pytest.raises(InputError, match="Did you mean 'mnist'"):
        fetch("mnits")


def test_a_run_downloads_in_the_driver_alone_and_not_at_all_with_a_path(server, project):
    path = files.write_tns(server.folder / "uber.tns.gz", COUNTS)
    options = {"realizations": 4, "only": ["hosvd"], "report": False}
    local = rbench.run("+exp=uber_outliers", overrides=[f"problem.path={path}"], cluster="serial", **options)
    assert not server.requests
    fetched = rbench.run("+exp=uber_outliers", cluster={"workers": 2}, out="fetched", **options)
    assert server.requests == ["/uber.tns.gz"] and fetched.nre.equals(local.nre)
