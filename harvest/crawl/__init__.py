"""The pool, the frontier, the throttle and the worker."""
