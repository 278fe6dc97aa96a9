"""What the kernels of both methods share: compiling, caching and explicit vectors."""
