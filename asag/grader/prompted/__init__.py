"""A Hugging Face language model as a grader, scored by the probabilities of its replies' first tokens."""
