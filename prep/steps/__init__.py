"""The cleaning steps, which drop or edit documents. `config/cleaning.py` lists them."""
