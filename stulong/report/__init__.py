"""Tables, figures and pages. They show what they are given."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["figures"])  # for `stulong.figures`
