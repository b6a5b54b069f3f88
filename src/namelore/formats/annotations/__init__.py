"""What all corpus formats share: checking spans and labels, converting offsets, reporting losses."""
