"""Whole runs and jobs: the engine first, then analysis and the report."""
