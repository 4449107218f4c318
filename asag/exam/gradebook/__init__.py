"""Between a run and the people who mark: samples and grades out, corrections in."""
