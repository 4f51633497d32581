"""Reading a live OpenSeesPy model."""
