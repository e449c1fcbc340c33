"""The dashboard. Pages hold layout only: their numbers come from `sql/panels/`, which select from the views."""
