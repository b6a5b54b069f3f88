"""GEANN (Lin et al. 2019) and the baselines that its paper compares it with."""
