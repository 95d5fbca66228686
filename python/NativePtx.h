//===- NativePtx.h - The parser and the table of PTX, for Python -*- C++ -*-==//

#ifndef MGPU_PYTHON_NATIVEPTX_H
#define MGPU_PYTHON_NATIVEPTX_H

#include <nanobind/nanobind.h>

void bindPtx(nanobind::module_ &module);

#endif // MGPU_PYTHON_NATIVEPTX_H
