"""Keeps conversations running on a server, for any number of pages to follow."""
