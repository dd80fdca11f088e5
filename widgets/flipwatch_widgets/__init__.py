"""Textual widgets that only draw."""
