"""Speed and memory benchmarks, with comparisons to the baseline and to Joey NMT. Run them with `make bench`."""
