from .declarations import check as check
from .figures import figure as figure
from .findings import Report as Report
from .folder import write as write
from .folder import write_index as write_index
from .results_table import ResultsTable as ResultsTable
from .results_table import table as table
from .terminal import show as show
