"""A whole report, on one wall or many."""

import datetime
import io
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from crackfly.base.charts import Chart
from crackfly.base.errors import CrackflyError
from crackfly.base.images import open_image
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.inspection.project import JobDetails, project_of, read_details
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.reports import phrases
from crackfly.groundstation.reports.backdrop import Backdrop
from crackfly.groundstation.reports.content.blocks import Card, Report, Words
from crackfly.groundstation.reports.content.guide import guide, method_section
from crackfly.groundstation.reports.content.record import record_section
from crackfly.groundstation.reports.content.summary import period, summary_sections
from crackfly.groundstation.reports.content.walls import ReportedWall, wall_section
from crackfly.groundstation.reports.elevation import WIDTH_PT, size_px

COVER_PT = (WIDTH_PT, 270)
LOGO_PX = (900, 300)


def compose(
    walls: Sequence[ReportedWall],
    job: JobDetails,
    unvisited: Sequence[str] = (),
    most_cards: int | None = None,
    progress: Progress = no_progress,
) -> Report:
    logo, pages, records = logo_of(job), [], []
    for number, wall in enumerate(walls, 1):
        progress(f"Drawing {wall.name}", (number - 1) / len(walls))
        backdrop = Backdrop(replace(wall.crack_map))  # a copy, so that one wall's layers are held at a time
        pages.append(wall_section(wall, backdrop, number, most_cards))
        records.append(record_section(wall, backdrop, str(number) if len(walls) > 1 else ""))
    cards = {block.anchor: block for page in pages for block in page.blocks if isinstance(block, Card)}
    shown = max(walls, key=lambda wall: (wall.register.coverage > 0.5, wall.visit.hand_held))  # in colour
    subject = job.name or phrases.some(dict.fromkeys(wall.name for wall in walls), 3)
    facts = {
        "Client": job.client,
        "Job number": job.job_number,
        "Walls" if len(walls) > 1 else "Wall": phrases.some((wall.name for wall in walls), 4),
        "Inspected": period(walls),
        "Inspector": job.inspector,
        "Report written": phrases.day(datetime.date.today()),
    }
    return Report(
        title="Crack survey",
        subject=subject,
        address=job.address,
        company=job.company,
        inspector=job.inspector,
        reference="  ·  ".join(
            filter(None, (job.company, job.job_number and f"Job {job.job_number}", facts["Report written"]))
        ),
        job=[(name, value) for name, value in facts.items() if value],
        logo_png=logo,
        draw_cover=cache(partial(_cover, Backdrop(shown.crack_map))),
        warning=_warning(walls),
        guide=guide(walls),
        sections=[*summary_sections(walls, unvisited, job, cards), *pages, method_section(walls), *records],
    )


def compose_alone(saved: CrackMap, most_cards: int | None = None) -> Report:
    """For `map/`. A mistake in the project's details is told in the report, and does not cost the map."""
    wall = ReportedWall.alone(saved)
    try:
        return compose([wall], read_details(project_of(saved.inspection)), most_cards=most_cards)
    except CrackflyError as error:
        report = compose([wall], JobDetails(), most_cards=most_cards)
        return replace(
            report, guide=[Words(f"The job's details are left out. {error}", "caution"), *report.guide]
        )


def logo_of(job: JobDetails) -> bytes | None:
    if not job.logo:
        return None
    output = io.BytesIO()
    with open_image(Path(job.logo)) as image:
        logo = image.convert("RGBA")
    logo.thumbnail(LOGO_PX)
    logo.save(output, "PNG")
    return output.getvalue()


def _warning(walls: Sequence[ReportedWall]) -> str:
    notices = [wall.register.notice for wall in walls if wall.register.simulated]
    notice = ". ".join(sorted(set(notices)))
    if len(notices) == len(walls):
        return f"{notice}. No real wall was inspected."
    return (
        notice
        and f"{notice}: {len(notices)} of the {len(walls)} walls in this report. See each wall's heading."
    )


def _cover(backdrop: Backdrop) -> Chart:
    """As much of the wall's middle as fills the frame."""
    (width_mm, height_mm), chart = backdrop.register.wall_size_mm, Chart(*COVER_PT)
    half_u, half_v = (side * min(width_mm / COVER_PT[0], height_mm / COVER_PT[1]) / 2 for side in COVER_PT)
    box_mm = width_mm / 2 - half_u, height_mm / 2 - half_v, width_mm / 2 + half_u, height_mm / 2 + half_v
    plot = chart.plot((0, 0, *COVER_PT), box_mm)
    plot.picture(backdrop.photograph(box_mm, size_px(plot)))
    return chart
