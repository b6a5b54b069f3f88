"""A second pass over a model's candidates, which weighs added names and the rest of the document.

Each kind of evidence gives features to some pairs of a span and a label, and a tiny network turns them into
a change of log-odds. The features mean the same for any label, so a model with little data of its own can
use the weights that the bundled model learnt.
"""
