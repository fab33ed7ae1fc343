"""Masks e-mail and IP addresses. Start at `personal_data.py`."""
