"""The door for data, and the series that come with the package."""
