"""Turns the module that Mosaic GPU's own lowering builds into MLIR 22, to run lane by lane.

jaxlib's MLIR is newer, so its ops are read by name, and written in generic form.
"""
