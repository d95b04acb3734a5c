"""Records and bodies: the only truth, from which all else is made."""
