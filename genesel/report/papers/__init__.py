"""The sections of the reports on the two papers, one module for each notebook."""
