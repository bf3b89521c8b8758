# Compresses each *.txt in a job of its own, then sums them up in another.
SHELL := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))job-shell
export JOBFS_OPTIONS = --time=10

sums: $(patsubst %,%.gz,$(wildcard *.txt))
	sha256sum $^ >$@

%.gz: %
	gzip <$< >$@

.DELETE_ON_ERROR:
