"""Translates Pallas TPU kernels.

A core is a block of one warpgroup, and all of a TPU's memory is global memory.
"""
