"""`transformer`: a span network over a fine-tuned Hugging Face encoder."""
