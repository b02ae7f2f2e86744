"""What the command line, the dashboard and `core.Workspace` can do, as plain functions over the store."""
