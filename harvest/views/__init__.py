"""What a user does with a saved site. All of it comes from the records, with no network."""
