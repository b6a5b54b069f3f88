"""Name lists: lines, tables, and the formats of published gazetteers and ontologies."""
