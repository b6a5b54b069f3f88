"""Plain text, tables, web pages, PDF, Word, e-mail, and namelore's own records."""
