"""A figure as SVG and as PDF. Its text stays text, and its bytes are the same each time."""

import io
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast
from xml.etree import ElementTree

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stulong.report.drawing import any_script

NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
LONG_NUMBER = re.compile(r"(?<=\.\d\d)\d+")  # decimals past the second, which double a file's size


def svg(figure: Figure, description: str) -> str:
    """An <svg> element, for a file or for a page's <figure>. The description is its alternative text."""
    buffer = io.BytesIO()
    salt = repr([description, *(ax.get_xlabel() for ax in figure.axes)])  # so that a page's figures differ in their ids
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": salt, "font.sans-serif": ["DejaVu Sans"]}
    with matplotlib.rc_context(settings), any_script():
        figure.savefig(buffer, format="svg", metadata=NO_METADATA)
    root = ElementTree.fromstring(buffer.getvalue())
    root.remove(root[0])  # a style sheet, which would apply to the whole page
    for element in root.iter():  # HTML has no namespaces
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
        if element.tag == "g":
            element.attrib.pop("id", None)  # such as "axes_1", which every figure on the page would have
        for name in {"d", "x", "y"} & element.attrib.keys():
            element.set(name, LONG_NUMBER.sub("", element.attrib[name]))
    style = f"--width: {figure.get_figwidth():.2f}in; stroke-linejoin: round"
    root.attrib |= {"xmlns": "http://www.w3.org/2000/svg", "role": "img", "aria-label": description, "style": style}
    ElementTree.indent(root, "")
    return ElementTree.tostring(root, encoding="unicode")


@dataclass(frozen=True)
class Picture:
    """A finished drawing, with its alternative text."""

    ax: Axes
    description: str

    @cached_property
    def svg(self) -> str:
        return svg(cast(Figure, self.ax.figure), self.description)

    @property
    def pdf(self) -> bytes:
        """With TrueType fonts embedded, as journals ask."""
        buffer, metadata = io.BytesIO(), dict.fromkeys(["Creator", "Producer", "CreationDate"])
        with matplotlib.rc_context({"pdf.fonttype": 42}), any_script():
            cast(Figure, self.ax.figure).savefig(buffer, format="pdf", metadata=metadata)
        return buffer.getvalue()
