"""The span network of Lin et al. 2019, whose presets are `exhaustive`, `ann` and `geann`."""
