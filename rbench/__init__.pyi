from . import analysis as analysis
from . import measures as measures
from . import splits as splits
from .api.running import run as run
from .compiled import kernel as kernel
from .errors import InputError as InputError
from .errors import NotApplicable as NotApplicable
from .errors import RunError as RunError
from .report.figures import figure as figure
from .report.results_table import table as table
from .store.reading import load as load
from .study.model import Aggregate as Aggregate
from .study.model import Axis as Axis
from .study.model import Example as Example
from .study.model import Method as Method
from .study.model import Metric as Metric
from .study.model import Reference as Reference
from .study.model import Study as Study

__version__: str
