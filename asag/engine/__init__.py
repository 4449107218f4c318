"""Running the stages on Ray, through the run folder. No other package imports Ray."""
