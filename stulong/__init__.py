"""Strong association rules and their exceptions, after Gonçalves and Plastino (2004).

The public names are listed in __init__.pyi. They load on first use, so that `stulong --help` needs no scientific
library.
"""

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
