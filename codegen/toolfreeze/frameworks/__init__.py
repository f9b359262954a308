"""What the build knows of each framework, one module for each."""
