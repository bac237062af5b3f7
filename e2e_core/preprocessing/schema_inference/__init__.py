"""Schema inference from a training corpus. The entry point is `inference.infer_schema`."""
