"""Benchmarks of Traza beside its peers. Run them with `make bench`."""
