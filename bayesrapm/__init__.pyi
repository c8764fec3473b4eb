from .data.download import download as download
from .data.read import read_stints as read_stints
from .data.simulate import simulate as simulate
from .data.stints import Stints as Stints
from .errors import DataWarning as DataWarning
from .errors import InputError as InputError
from .errors import SamplingWarning as SamplingWarning
from .version import __version__ as __version__
