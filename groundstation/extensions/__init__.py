"""Methods beyond the crack map, from four further papers: tracking, and naming findings."""
