"""Tables, figures and the explorer."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["figures"])  # for `stulong.figures`
