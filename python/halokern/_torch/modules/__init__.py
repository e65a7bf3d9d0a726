"""The modules of halokern.nn that the build cannot write."""
