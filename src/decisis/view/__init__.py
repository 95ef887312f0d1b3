"""The pages that show a run and the library of skills."""
