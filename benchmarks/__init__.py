import os

# So that every solve is timed on the compiled kernels, whatever ran before it.
os.environ.setdefault("GSC_CVX_WAIT_FOR_COMPILER", "1")
