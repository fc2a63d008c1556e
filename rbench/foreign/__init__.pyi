from .functions import ForeignFunction as ForeignFunction
from .interpreters import ForeignError as ForeignError
from .interpreters import ForeignWarning as ForeignWarning
