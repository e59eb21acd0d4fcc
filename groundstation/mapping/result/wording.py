"""What a map found, in the words that the terminal, the window and the report share."""

import math

from crackfly.groundstation.mapping.result.register import Crack, Interval, Register


def seen_share(register: Register) -> str:
    return f"{round(100 * register.coverage, 1):g}%"


def verdict(register: Register) -> str:
    cause = f": {register.unseen[0].cause}" if register.unseen else ""
    if seen_share(register) == "0%" and not register.cracks:
        return f"The wall was not seen{cause}. Nothing is known of its cracks."
    found = {0: "No crack was", 1: "1 crack was"}.get(
        len(register.cracks), f"{len(register.cracks)} cracks were"
    )
    if seen_share(register) == "100%":
        sentences = [f"{found} found.", "The whole wall was seen."]
    else:
        sentences = [
            f"{found} found on the {seen_share(register)} of the wall that was seen.",
            f"The rest is unknown{cause}.",
        ]
    if register.narrowest_crack_mm:
        sentences.append(f"A crack narrower than {register.narrowest_crack_mm:g} mm may not have shown.")
    if doubtful := sum(bool(crack.doubt) and crack.review == "unreviewed" for crack in register.cracks):
        sentences.append(f"{doubtful} doubtful crack{'s are' if doubtful > 1 else ' is'} marked for review.")
    if count := len(register.rejected_lines):
        length_m = sum(line.length_mm or 0 for line in register.rejected_lines) / 1000
        size = f", {length_m:.2f} m in all," if length_m else ""
        sentences.append(
            f"{count} other line{'s' * (count > 1)}{size} {'were' if count > 1 else 'was'} set aside."
        )
    return " ".join(sentences)


def mean_width(crack: Crack) -> str:
    return _with_interval(crack.width_mean_mm, crack.width_interval_mm)


def greatest_width(crack: Crack) -> str:
    return _with_interval(crack.width_max_mm, crack.width_max_interval_mm)


def _with_interval(width_mm: float, interval: Interval) -> str:
    """With no more digits than are known, and the interval rounded outward."""
    half_mm = (interval[1] - interval[0]) / 2
    digits = 2 if half_mm < 0.15 or width_mm < 0.25 else 1 if half_mm < 1.5 or width_mm < 2.5 else 0
    low, high = (
        outward(round(end * 10**digits, 6)) / 10**digits
        for outward, end in zip((math.floor, math.ceil), interval, strict=True)
    )
    return f"{width_mm:.{digits}f} mm ({low:.{digits}f} to {high:.{digits}f})"
