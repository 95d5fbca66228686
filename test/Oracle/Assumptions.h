// The assumptions that the oracle models. Each is a rewrite of the program into
// the one that the hardware is taken to run.

#ifndef MGPU_TEST_ORACLE_ASSUMPTIONS_H
#define MGPU_TEST_ORACLE_ASSUMPTIONS_H

#include "Program.h"

#include <bitset>

namespace oracle {

constexpr size_t numAssumptions = 8;
using AssumptionSet = std::bitset<numAssumptions>;

/// The id under which the runtime lists it.
const char *getAssumptionId(size_t assumption);

/// Gives those that bear on some op of the program.
AssumptionSet findAssumptions(const Program &program);

/// Whether lanes of a warp have joint waits, but not the same list of waits.
/// Which of those they come to together is then up to the compiler.
bool hasUnevenJointWaits(const Program &program);

/// The program must not yet have its effects listed.
Program rewrite(const Program &program, AssumptionSet assumed);

} // namespace oracle

#endif // MGPU_TEST_ORACLE_ASSUMPTIONS_H
