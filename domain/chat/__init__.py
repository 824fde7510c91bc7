"""The conversational entry. A fixed grammar, and no model, decides whether anything is written."""
