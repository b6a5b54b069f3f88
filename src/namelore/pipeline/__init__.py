"""Tagging, in stages: tokenise, match, score spans, decode, resolve, link, build entities."""
