"""The frozen records that the build stages pass to each other."""
