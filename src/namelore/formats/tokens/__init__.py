"""Corpora that come as tokens: CoNLL columns, token lists and spaCy's DocBin."""
