"""Where the public data sets are. Addresses and checksums are as others publish them, and are untested."""

from typing import NamedTuple


class File(NamedTuple):
    url: str
    checksum: str | None = None
    gigabytes: float = 0.0  # where it is large enough to ask first

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


class Source(NamedTuple):
    folder: str  # within the data folder
    files: tuple[File, ...]
    inside: str | None = None  # the folder to take out of a zip file


_MNIST = "https://ossci-datasets.s3.amazonaws.com/mnist"
_CAVIAR = "https://homepages.inf.ed.ac.uk/rbf"
_ARCHIVE = "https://web.archive.org/web/20220127084451id_"
_CDNET = (
    File(
        "https://changedetection.net/static/dataset/dataset2014.zip",
        "sha256:05c6d0dd64858b094cb0d309e5b63be42de52f2b5c5adff4a65e6a640dfd2a84",
        gigabytes=3.9,
    ),
)

SOURCES = {
    "mnist": Source(
        "mnist",
        (
            File(f"{_MNIST}/train-images-idx3-ubyte.gz", "md5:f68b3c2dcbeaaa9fbdd348bbdeb94873"),
            File(f"{_MNIST}/train-labels-idx1-ubyte.gz", "md5:d53e105ee54ea40749a09fcbcd1e9432"),
            File(f"{_MNIST}/t10k-images-idx3-ubyte.gz", "md5:9fb629c4189551a2d022fa330f9573f3"),
            File(f"{_MNIST}/t10k-labels-idx1-ubyte.gz", "md5:ec29112dd5afa0611ce80d1b7f02629c"),
        ),
    ),
    "uber": Source(
        "uber", (File("https://s3.us-east-2.amazonaws.com/frostt/frostt_data/uber-pickups/uber.tns.gz"),)
    ),
    "caviar": Source(
        "caviar",
        (
            File(
                f"{_CAVIAR}/CAVIARDATA1/Walk1/Walk1.mpg",
                "sha256:a5d6dc7d7def01c1bdaeea8ff620195c148b366e1a52589bf4e46f15b6daa0c2",
            ),
            File(
                f"{_CAVIAR}/CAVIARDATA2/EnterExitCrossingPaths1cor/EnterExitCrossingPaths1cor.mpg",
                "sha256:f8363a5492e57787647c0e9e525b749a864e3bcbaee48a7353060525428a1367",
            ),
        ),
    ),
    "yale": Source(
        "yale",
        (File(f"{_ARCHIVE}/http://vision.ucsd.edu/extyaleb/CroppedYaleBZip/CroppedYale.zip"),),
        "CroppedYale",
    ),
    "cdnet_ptz": Source("cdnet", _CDNET, "dataset/PTZ/twoPositionPTZCam/input"),
    "cdnet_badminton": Source("cdnet", _CDNET, "dataset/cameraJitter/badminton/input"),
    "cdnet_zoom": Source("cdnet", _CDNET, "dataset/PTZ/zoomInZoomOut/input"),
}
