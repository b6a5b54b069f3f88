"""`hypergraph`: the segmental hypergraph of Wang and Lu 2018."""
