"""Execute the chapters, render the book, and check or archive the result."""
