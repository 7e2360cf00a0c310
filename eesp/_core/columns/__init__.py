"""What a column holds: numbers, dates, times or a factor. DataFrames and files share the rules."""
