"""All the SQL of the knowledge graph."""
