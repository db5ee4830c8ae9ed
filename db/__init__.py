"""PostgreSQL: the schema, the `vac` views, the queue and the embedded server."""
