"""A box that narrows a long list as one types."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from stulong.report.labels import Naming


class Picker(anywidget.AnyWidget):
    """`value` is one name or None or, with `several`, a list of names."""

    _esm = Path(__file__).with_name("picker.js").read_text(encoding="utf-8")
    description = traitlets.Unicode().tag(sync=True)
    about = traitlets.Unicode().tag(sync=True)
    placeholder = traitlets.Unicode().tag(sync=True)
    several = traitlets.Bool(False).tag(sync=True)
    choices: Any = traitlets.List().tag(sync=True)
    value: Any = traitlets.Any(None).tag(sync=True)

    def offer(self, names: Iterable[str], say: Naming) -> None:
        """Columns or conditions. Each is found by its name and by its label, also where those are shown shortened."""
        self.choices = [[name, say.text(name), " ".join(say.key([name]).values())] for name in names]
