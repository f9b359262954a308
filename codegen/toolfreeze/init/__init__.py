"""Works out the settings and the hook entry for a project that has neither."""
