"""Message layouts for bags that carry no definitions; `definitions.py` reads them."""
