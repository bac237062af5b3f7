"""Projects that `init` makes. They run the installed package. No torch."""
