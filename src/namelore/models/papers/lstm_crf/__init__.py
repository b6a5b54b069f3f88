"""`lstm-crf`: the BiLSTM-CRF of Lample et al. 2016."""
