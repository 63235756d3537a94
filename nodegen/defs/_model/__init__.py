"""What a definition is: drafts as they were collected, and the checked, frozen model."""
