"""Plain text, tables and namelore's own records."""
