"""What a map found, in the words that the terminal, the window and the report share."""

from crackfly.groundstation.mapping.result.register import Crack, Register


def seen_share(register: Register) -> str:
    return f"{round(100 * register.coverage, 1):g}%"


def verdict(register: Register) -> str:
    count = len(register.cracks)
    found = {0: "No crack was", 1: "1 crack was"}.get(count, f"{count} cracks were")
    if seen_share(register) == "100%":
        return f"{found} found. The whole wall was seen."
    return f"{found} found on the {seen_share(register)} of the wall that was seen. The rest is unknown."


def mean_width(crack: Crack) -> str:
    flag = " (under a pixel)" if crack.below_resolution else ""
    return f"{crack.width_mean_mm:.2f} ± {crack.width_uncertainty_mm:.2f} mm{flag}"


def greatest_width(crack: Crack) -> str:
    return f"{crack.width_max_mm:.2f} mm"
