# The graph-* targets of the Makefile one folder up, for `make -C benchmarks`.
.PHONY: graph-aggregate graph-run graph-sweep

graph-aggregate graph-run graph-sweep:
	@$(MAKE) --no-print-directory -C .. $@
