"""The certificate of the strategic SVM, and its checker."""
