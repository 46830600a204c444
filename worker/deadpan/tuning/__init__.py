"""Thresholds, calibration and cards: all that fits a bundle to data without torch."""
