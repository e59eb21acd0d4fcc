"""What a report says, as blocks of words and charts."""
