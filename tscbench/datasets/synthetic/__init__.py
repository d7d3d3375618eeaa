"""Suites of generated waveforms."""
