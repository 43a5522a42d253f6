"""From sentence pairs to a transducer: align, segment, estimate, tune."""
