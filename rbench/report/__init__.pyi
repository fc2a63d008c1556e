from .declarations import check as check
from .findings import Report as Report
from .folder import write as write
from .folder import write_index as write_index
from .terminal import show as show
