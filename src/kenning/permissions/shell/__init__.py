"""Works out which commands a line of bash runs, and with which words."""
