"""All that runs on Ray. No other package imports it."""
