"""harvest beside its peers. `make bench` runs it all; see docs/performance.md."""
