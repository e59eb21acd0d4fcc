"""Words that the report, the terminal and the window share."""

SIMULATED = "Simulated flight"
