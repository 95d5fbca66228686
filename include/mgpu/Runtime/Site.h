//===- Site.h - How the runtime names an op ---------------------*- C++ -*-===//

#ifndef MGPU_RUNTIME_SITE_H
#define MGPU_RUNTIME_SITE_H

#include <cstdint>

namespace mgpu::rt {

/// Names an op of the program. Only the program's producer knows where it is.
using Site = int32_t;
inline constexpr Site noSite = -1;

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_SITE_H
