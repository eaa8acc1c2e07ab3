"""The product as operations: all that a front end may use."""
