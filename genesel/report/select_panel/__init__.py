"""The sections of the main notebook."""
