"""Every decision: on a link, on a request and on a reply. Rules do no I/O and change no record."""
