from .arrays import read_array as read_array
from .arrays import read_sparse as read_sparse
from .downloads import fetch as fetch
from .frames import read_frames as read_frames
from .labelled import read_labelled as read_labelled
