"""What every package needs: errors, lengths, progress, and reading and writing files."""
