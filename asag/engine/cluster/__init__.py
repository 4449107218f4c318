"""Starting or joining a cluster, sizing workers for it, and explaining its failures."""
