"""The crack map as documents and drawings."""
