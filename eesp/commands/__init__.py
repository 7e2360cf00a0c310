"""The subcommands of ``eesp``."""
