"""`fast`, the default model: a narrow span network whose per-word work is cached."""
