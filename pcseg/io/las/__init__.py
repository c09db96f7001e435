"""LAS, LAZ and COPC. Bytes are copied and patched, never rebuilt, so all else survives."""
