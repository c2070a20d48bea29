"""Weight files, model directories, their stored schema, and the import of PyTorch weights."""
