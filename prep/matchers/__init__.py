"""The matchers: each compares all documents. `prep/cleaning.py` lists them."""
