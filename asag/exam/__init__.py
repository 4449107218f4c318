"""A course's side of asag: preparing an exam, marking it, and handing its grades out."""
