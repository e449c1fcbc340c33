"""Descriptions of shapes: the Node API over time, where its fields are kept, the tables, and any JSON Schema."""
