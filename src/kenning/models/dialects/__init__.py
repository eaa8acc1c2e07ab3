"""One module a wire format. Each builds request bodies and parses events, with no I/O."""
