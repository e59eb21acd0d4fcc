"""One module for each group of commands. They import lazily, so that `--help` stays quick."""
