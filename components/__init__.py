"""Parts that pages share: the shell, figures, tables, editors and job progress."""
