"""Video, folders of images, and images with labels."""

import sys

import av
import numpy as np
import pytest
from scipy import io

from rbench import InputError
from rbench.datasets import read_array, read_frames, read_labelled
from tests.datasets.files import pixels, truncate, write_images, write_mnist, write_video

VIDEO = pixels(24, 16, 32, 3)
IMAGES, LABELS = pixels(12, 4, 4), np.arange(12) % 3


def test_video_and_folders_give_their_frames_in_order(tmp_path):
    folder = write_images(tmp_path / "frames", VIDEO, "frame{}.PNG")  # frame10 comes after frame2
    (folder / "Thumbs.db").write_bytes(b"x")
    (folder / "._frame1.PNG").write_bytes(b"x")
    for path in (folder, write_video(tmp_path / "x.avi", VIDEO)):
        np.testing.assert_array_equal(read_array(path), VIDEO)
        np.testing.assert_array_equal(read_frames(path, count=3), VIDEO[:3])
    with pytest.raises(InputError, match="count must be a whole number"):
        read_frames(folder, count=-1)


def test_grey_video_has_no_axis_of_colours(tmp_path):
    path = write_video(tmp_path / "x.mkv", VIDEO[..., :1].repeat(3, axis=3))
    np.testing.assert_array_equal(read_frames(path), VIDEO[..., 0])


def test_frames_are_made_grey_and_shrunk_by_area_but_never_enlarged(tmp_path):
    np.save(tmp_path / "x.npy", VIDEO)
    expected = (VIDEO @ [0.299, 0.587, 0.114]).reshape(24, 8, 2, 32).mean(axis=2)
    np.testing.assert_allclose(read_frames(tmp_path / "x.npy", size=[8, 99], grey=True), expected, atol=1e-3)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1 / 255, 0), (257, 0), (1, -100)])
def test_an_array_of_any_scale_gives_frames_of_0_to_255(scale, offset, tmp_path):
    grey = VIDEO[..., 0].astype(float)
    io.savemat(tmp_path / "x.mat", {"video": np.moveaxis(scale * grey + offset, 0, -1)})
    np.testing.assert_allclose(read_frames(tmp_path / "x.mat", axis=-1), grey, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "codec", "format"),
    [("x.avi", "ffv1", "bgr0"), ("x.mkv", "ffv1", "bgr0"), ("x.mp4", "mpeg4", "yuv420p")],
)
def test_a_truncated_video_is_called_so(name, codec, format, tmp_path):
    path = write_video(tmp_path / name, VIDEO, codec, format)
    assert read_frames(path).shape == VIDEO.shape
    with pytest.raises(InputError, match=f"{name} is truncated"):
        read_frames(truncate(path))


def test_a_video_trimmed_without_encoding_it_again_is_whole(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", VIDEO, "mpeg4", "yuv420p")
    with av.open(whole) as source, av.open(tmp_path / "cut.mp4", "w") as cut:
        stream = cut.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:  # frames before time 0 stay in the file, since later ones are decoded from them
                packet.pts = packet.dts = packet.pts - 8 * packet.duration
                packet.stream = stream
                cut.mux(packet)
    np.testing.assert_array_equal(read_frames(tmp_path / "cut.mp4"), read_frames(whole)[8:])


def test_a_phones_video_is_turned_upright(tmp_path):
    """A phone that is held upright stores its frames on their side, and asks for a quarter turn clockwise."""
    path = write_video(tmp_path / "x.mov", VIDEO, "png", "rgb24", rotation=-90)
    np.testing.assert_array_equal(read_frames(path), VIDEO.swapaxes(1, 2)[:, :, ::-1])


def test_video_without_its_library_says_what_to_install(tmp_path, monkeypatch):
    path = write_video(tmp_path / "x.avi", VIDEO)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match=r"rbench\[media\]"):
        read_frames(path)


def test_a_faulty_folder_is_refused_with_the_file(tmp_path):
    with pytest.raises(InputError, match="has no image files"):
        read_frames(tmp_path)
    write_images(tmp_path, [VIDEO[0], VIDEO[1], VIDEO[2, :9]])
    with pytest.raises(InputError, match=r"different sizes: .*1\.png is 16 x 32 and .*3\.png is 9 x 32"):
        read_frames(tmp_path)
    truncate(tmp_path / "2.png")
    with pytest.raises(InputError, match=r"2\.png is truncated"):
        read_frames(tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"size": 8}, "rows, columns"), ({"axis": 4}, "axis is 4"), ({"axis": 3}, "colours last")],
)
def test_bad_settings_for_frames_are_refused(settings, message, tmp_path):
    np.save(tmp_path / "x.npy", VIDEO)
    with pytest.raises(InputError, match=message):
        read_frames(tmp_path / "x.npy", **settings)


def write_folders(path):
    for label in range(3):
        write_images(path / str(label), IMAGES[label::3], "{}.pgm")


def write_rows(path, *columns, header=""):
    np.savetxt(path, np.column_stack(columns), "%d", ",", header=header, comments="")


ROWS = IMAGES.reshape(12, -1)
LABELLED = {
    "mnist": lambda path: write_mnist(path, IMAGES, LABELS),
    "folders": write_folders,
    "x.npz": lambda path: np.savez(path, x=IMAGES, y=LABELS),
    "rows.npz": lambda path: np.savez(path, x=ROWS / 255, y=LABELS.astype(str)),
    "x.mat": lambda path: io.savemat(path, {"x": np.moveaxis(IMAGES, 0, -1), "y": LABELS.astype(float)}),
    "rows.mat": lambda path: io.savemat(path, {"x": IMAGES.reshape(12, -1, order="F"), "y": LABELS}),
    "columns.mat": lambda path: io.savemat(path, {"x": IMAGES.reshape(12, -1, order="F").T, "y": LABELS}),
    "id.csv": lambda path: write_rows(path, range(12), LABELS, ROWS, header="id,label" + ",pixel" * 16),
    "last.csv.gz": lambda path: write_rows(path, ROWS, LABELS),
    "first.csv": lambda path: write_rows(path, LABELS, ROWS, header="label" + ",pixel" * 16),
}


@pytest.mark.filterwarnings("ignore:.*(unfolded by columns|identifies the rows)")
@pytest.mark.parametrize("name", LABELLED)
def test_each_format_gives_the_images_of_the_chosen_classes(name, tmp_path):
    LABELLED[name](tmp_path / name)
    classes = read_labelled(tmp_path / name, classes=[2, 0])
    assert list(classes) == ["2", "0"]
    for label, images in classes.items():
        np.testing.assert_allclose(sorted(images.tolist()), sorted(IMAGES[int(label) :: 3].tolist()))
    with pytest.raises(InputError, match=r"no class 7\. It has 0, 1, 2"):
        read_labelled(tmp_path / name, classes=[0, 7])


def test_unclear_labels_are_asked_for(tmp_path):
    np.savez(tmp_path / "x.npz", x=IMAGES, digit=LABELS, writer=LABELS // 2)
    write_rows(tmp_path / "x.csv", LABELS, ROWS[:, 1:], LABELS // 2)
    for name, labels in [("x.npz", "writer"), ("x.csv", "last")]:
        with pytest.raises(InputError, match=r"problem\.labels="):
            read_labelled(tmp_path / name)
        assert list(read_labelled(tmp_path / name, labels=labels)) == ["0", "1"]


def test_faulty_labelled_data_are_refused_with_the_cause(tmp_path):
    write_rows(tmp_path / "x.csv", ROWS[:, 1:], LABELS)
    write_mnist(tmp_path / "short", IMAGES, LABELS[:-1])
    write_folders(tmp_path / "mixed")
    write_images(tmp_path / "mixed" / "3", pixels(1, 5, 4))
    np.save(tmp_path / "x.npy", IMAGES)
    causes = {
        "x.csv": "no square",
        "short": "4 images.*3 labels",
        "mixed": "different sizes",
        "x.npy": "no labels",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_labelled(tmp_path / name)
