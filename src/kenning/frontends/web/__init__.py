"""The workbench's server. The page itself is in ui/."""
