"""The steps: each judges or edits one document at a time. `config/cleaning.py` lists them."""
