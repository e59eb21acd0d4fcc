from pathlib import Path
from typing import Annotated

import typer

from crackfly.groundstation.cli.terminal import JsonFlag, length_option, print_json, warn

commands = typer.Typer()


@commands.command(rich_help_panel="Prepare")
def plan(
    base_plan: Annotated[
        Path | None, typer.Argument(metavar="[PLAN]", help="A plan to check and redraw, or to start from.")
    ] = None,
    wall: Annotated[Path | None, typer.Option(help="The wall's file.")] = None,
    camera: Annotated[
        Path | None, typer.Option(help="The camera's file. Default: a typical AI deck.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the plan here.")] = None,
    standoff: Annotated[float | None, length_option(help="From lens to wall. Default: 30cm.")] = None,
    narrowest_crack: Annotated[
        float | None, length_option(help="Choose the standoff that finds this.")
    ] = None,
    pattern: Annotated[str | None, typer.Option(help="sweep (default), or grid to stop and shoot.")] = None,
    direction: Annotated[str | None, typer.Option(help="rows (default) or columns.")] = None,
    overlap: Annotated[str | None, typer.Option(metavar="SHARE", help="Of frames. Default: 30%.")] = None,
    exposure_ms: Annotated[float | None, typer.Option(help="Longer in dim light. Default: 6.")] = None,
    frames_per_s: Annotated[float | None, typer.Option(help="Of the deck's stream. Default: 7.8.")] = None,
    battery_s: Annotated[float | None, typer.Option(help="Flight time on one battery. Default: 180.")] = None,
    keep_out: Annotated[
        list[str] | None,
        typer.Option(
            metavar="BOX", help="left,bottom,width,height and perhaps depth: 2m,0m,10cm,2m. Repeatable."
        ),
    ] = None,
    takeoff: Annotated[str | None, typer.Option(metavar="X,Y,Z", help="Default: 0m,0m,0m.")] = None,
    ceiling: Annotated[float | None, length_option(help="The ceiling's height in the world frame.")] = None,
    side_margin: Annotated[float | None, length_option(help="Stay this far from the wall's ends.")] = None,
    lighthouse: Annotated[
        Path | None, typer.Option(help="cfclient's file: check the stations' reach.")
    ] = None,
    image_size: Annotated[
        str | None, typer.Option(metavar="WxH", help="For a camera file without it.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Plan a safe flight over a wall, and say what it will see."""
    from crackfly.calibration.camera import AI_DECK_CAMERA
    from crackfly.calibration.camera_file import parse_image_size
    from crackfly.flight_plans.request import plan_from_files, redraw_plan, save_plan
    from crackfly.flight_plans.settings import parse_keep_out, parse_point_m

    changes = {
        "standoff": standoff,
        "pattern": pattern,
        "direction": direction,
        "overlap": overlap,
        "exposure_ms": exposure_ms,
        "frames_per_s": frames_per_s,
        "battery_s": battery_s,
        "keep_outs": [parse_keep_out(text) for text in keep_out or ()],
        "takeoff": takeoff and parse_point_m(takeoff),
        "ceiling": ceiling,
        "side_margin": side_margin,
    }
    preview = plan_from_files(
        {key: value for key, value in changes.items() if value is not None},
        base_plan=base_plan,
        wall_file=wall,
        camera_file=camera,
        image_size_px=parse_image_size(image_size) if image_size else None,
        narrowest_crack_m=narrowest_crack,
        lighthouse_file=lighthouse,
    )
    if output:
        written = f"Wrote {output} and {save_plan(preview, output)}."
    elif base_plan and (picture := redraw_plan(preview, base_plan)):
        written = f"Drew {picture}."
    elif base_plan:
        written = f"Nothing was saved, so {base_plan} flies WITHOUT these changes. Add -o and a new name."
    else:
        preview.refuse_if_blind()
        written = "Add -o plan.yaml to save it."
    for warning in preview.warnings:
        warn(f"Warning: {warning}")
    if as_json:
        print_json(preview.summary())
    else:
        facts = preview.facts()
        if preview.plan.camera == AI_DECK_CAMERA:
            facts["Camera"] = "a typical AI deck; before a real flight, calibrate yours and give --camera"
        print(*(f"{name:<17}{fact}" for name, fact in facts.items()), written, sep="\n")
