"""Coresets as Parquet files. docs/files.md describes the format.

Files of each version must open for ever. So a container is never left to its library's own
conversion or metadata: each module here has a `write`, which puts plain columns in a `Store` and
returns a description in JSON, and a `read`, which rebuilds the container with public constructors.
A file chooses among the cases that are written here, and never names anything to import or call.
"""
