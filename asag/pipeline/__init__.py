"""What a job does: the stages, checking and planning a request, and working through it."""
