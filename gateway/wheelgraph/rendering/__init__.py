"""Package descriptions as safe HTML."""
