# The public names, which docs/core.md describes.
from .items import one_hot as one_hot
from .search import exceptions as exceptions
from .search import rules as rules
from .search import score as score
