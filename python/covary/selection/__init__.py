"""Which variables matter: fit-the-fit selection, and simple summaries of a posterior."""
