"""`transition`: the shift-reduce parser of Wang et al. 2018."""
