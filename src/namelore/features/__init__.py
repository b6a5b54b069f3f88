"""What models are shown of a text: its words, word vectors, list matches and the label prior."""
