"""The dashboard: a web application that only reads. `app.py` has its addresses, and `pages/` what each one shows."""
