"""The run folder: its manifest, its lock, the tables and models that it stores, and SQL over them."""
