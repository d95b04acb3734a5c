"""A folder and the rules with which a web server answers at the addresses of the original site."""
