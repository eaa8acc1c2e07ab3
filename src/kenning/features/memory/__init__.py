"""The knowledge graph, recall and extraction."""
