"""The workspace: all SQL and all locks."""
