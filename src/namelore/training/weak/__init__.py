"""Learning from raw text: self-training, teachers, mining, and lists with no labelled text."""
