"""The store of one machine: a file in the data folder."""
