"""Pull requests on GitHub: reading their state, reviewing them, publishing, and answering comments."""
