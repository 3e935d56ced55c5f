"""The certificate of a regression with several prices or a ridge, and its checker."""
