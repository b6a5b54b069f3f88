"""Drawing a document, for a terminal or a page."""
