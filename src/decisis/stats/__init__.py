"""What decisis has cost and caught, month by month and lesson by lesson, as the ledger records it."""
