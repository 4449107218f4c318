"""What a grader is (interface.py), and each kind of one."""
