"""Pure functions on arrays and tables: matching and every metric."""
