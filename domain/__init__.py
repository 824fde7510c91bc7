"""Every rule of the research process, as pure code."""
