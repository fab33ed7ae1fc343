"""The matchers: each compares all documents. `config/cleaning.py` lists them."""
