"""Writes the header of a .npy file for so many floats, and none of them."""

import sys

import numpy as np

with open(sys.argv[1], "wb") as file:
    header = {"descr": "<f4", "fortran_order": False, "shape": (int(sys.argv[2]),)}
    np.lib.format.write_array_header_1_0(file, header)
