"""From fitted graphs to routes: calibration, gates and thresholds."""
