"""Data only: each table and kind declared once, the provider rules, and the Node API's field history."""
