"""What only running a page's scripts can tell. The browser is optional, and imported when first needed."""
