"""An LLM behind an OpenAI-compatible chat endpoint, as a teacher."""
