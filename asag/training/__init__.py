"""How a grader learns, with no Ray: the roles of answers, the loss, the optimiser and hardening."""
