"""Reading people's tables as they save them, and writing results beside their rows."""
