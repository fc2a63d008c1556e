import json

import numpy as np
import pytest
import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec

from rbench.store.metadata import Naming, array_document, as_file, coordinate_chunks, group_document

LABELS = {
    "integers": np.array([3, -1, 2**40, 7, 8]),
    "floats": np.array([0.0, 1e-3, np.inf]),
    "flags": np.array([True, False]),
    "codes": np.array([1, 2, 3], np.uint8),
    "text": np.array(["", "λ = 1", "a/b", "平均", "e"], object),
}


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("naming", Naming)
def test_the_files_are_what_zarr_writes_and_reads(tmp_path, naming):
    ours, theirs, documents = tmp_path / "ours", tmp_path / "theirs", {}
    group = zarr.create_group(theirs, attributes={"study": "é"})
    for name, labels in LABELS.items():
        group.create_array(
            name,
            shape=labels.shape,
            chunks=(2,),
            dtype=str if name == "text" else labels.dtype,
            fill_value=np.nan if name == "floats" else None,
            dimension_names=[name],
            chunk_key_encoding=naming.document,
            compressors=(ZstdCodec(level=1), Crc32cCodec()),
            attributes={"unit": "s"},
        )
        documents[name] = array_document({name: len(labels)}, [2], labels.dtype, naming, 1, {"unit": "s"})
        for file, content in [("zarr.json", as_file(documents[name])), *coordinate_chunks(labels, 2, naming)]:
            (ours / name / file).parent.mkdir(parents=True, exist_ok=True)
            (ours / name / file).write_bytes(content)
    zarr.consolidate_metadata(theirs)
    (ours / "zarr.json").write_bytes(as_file(group_document({"study": "é"}, documents)))

    assert json.loads((ours / "zarr.json").read_bytes()) == json.loads((theirs / "zarr.json").read_bytes())
    for consolidated in (True, False):
        opened = zarr.open_group(ours, mode="r", use_consolidated=consolidated)
        assert {name: opened[name][:].tolist() for name in LABELS} == {
            name: labels.tolist() for name, labels in LABELS.items()
        }
