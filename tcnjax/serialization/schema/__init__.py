"""The stored formats: every name that a model directory or a run directory holds.

Stored names never change within a format version. The rest of the code converts its own types to
and from this schema, so renaming a class or an attribute does not affect stored files.
"""
