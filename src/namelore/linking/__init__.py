"""From strings to the IDs of list entries: candidates, a ranker, and the evidence of the document."""
