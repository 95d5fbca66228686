//===- NativeReports.h - The merger and the writers, for Python -*- C++ -*-===//

#ifndef MGPU_PYTHON_NATIVEREPORTS_H
#define MGPU_PYTHON_NATIVEREPORTS_H

#include <nanobind/nanobind.h>

void bindReports(nanobind::module_ &module);

#endif // MGPU_PYTHON_NATIVEREPORTS_H
