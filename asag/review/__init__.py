"""Which grades a person must check: calibration, the bound on the error, and the safeguards."""
