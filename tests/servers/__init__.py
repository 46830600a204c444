"""Real servers on loopback, for the tests, the benchmarks and `make kafka`. Only the standard library is needed."""
