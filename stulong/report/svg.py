"""A figure as SVG. Its text stays text, which the browser draws in any script, and its bytes are the same each time."""

import hashlib
import io
import re
from xml.etree import ElementTree

import matplotlib
from matplotlib.figure import Figure

from stulong.report.drawing import any_script

NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
REFERENCE = re.compile(r"(?:^|(?<=url\())#(\w+)")
LONG_NUMBER = re.compile(r"-?\d+\.\d{3,}")
GEOMETRY = {"d", "x", "y", "width", "height", "transform", "viewBox"}


def _drawn(figure: Figure) -> ElementTree.Element:
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "font.sans-serif": ["DejaVu Sans"]}), any_script():
        figure.savefig(buffer, format="svg", metadata=NO_METADATA)
    root = ElementTree.fromstring(buffer.getvalue())
    for element in root.iter():  # HTML has no namespaces
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
    return root


def _steady(root: ElementTree.Element) -> None:
    """Round the coordinates, and replace the random ids with ones that no other figure on the page has."""
    for element in root.iter():
        for name in GEOMETRY & set(element.attrib):
            element.set(name, LONG_NUMBER.sub(lambda number: f"{float(number[0]):z.2f}", element.attrib[name]))
    shape = [(element.text, element.get("d"), element.get("x"), element.get("y")) for element in root.iter()]
    prefix, ids = "f" + hashlib.sha256(repr(shape).encode()).hexdigest()[:8], dict[str, str]()
    for element in root.iter():
        for name in ("href", "clip-path", "style"):
            if name in element.attrib and (found := REFERENCE.search(element.attrib[name])):
                new = ids.setdefault(found[1], f"{prefix}-{len(ids)}")
                element.set(name, element.attrib[name].replace(found[1], new))
    for element in root.iter():
        if (old := element.attrib.pop("id", None)) in ids:
            element.set("id", ids[old])


def svg(figure: Figure, description: str) -> str:
    """An <svg> element, for a file or for a page's <figure>. The description is its alternative text."""
    root = _drawn(figure)
    root.remove(root[0])  # a style sheet, which would apply to the whole page
    _steady(root)
    style = f"--width: {figure.get_figwidth():.2f}in; stroke-linejoin: round"
    root.attrib |= {"xmlns": "http://www.w3.org/2000/svg", "role": "img", "aria-label": description, "style": style}
    ElementTree.indent(root, "")
    return ElementTree.tostring(root, encoding="unicode")
