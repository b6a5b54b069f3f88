"""`namelore annotate`: labelling in the browser, with a model that retrains as the labels come."""
