"""One function for each page: it reads what the page shows, and renders it."""
