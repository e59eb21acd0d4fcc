"""The report as one HTML file, with no script and nothing to fetch."""

import base64
from importlib.resources import files

import jinja2

from crackfly.groundstation.reports.content import Content


def html_report(content: Content) -> bytes:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["base64"] = lambda picture: base64.b64encode(picture).decode()
    template = environment.from_string((files(__package__) / "report.html.j2").read_text("utf-8"))
    return template.render(vars(content)).encode(errors="replace")
