"""The steps: each judges or edits one document at a time. `prep/cleaning.py` lists them."""
