# Links nothing of the project, so that it cannot share a mistake with it.
add_executable(mgpu-oracle
  Agents.cpp
  Assumptions.cpp
  Atomics.cpp
  Barriers.cpp
  Effects.cpp
  Lanes.cpp
  Launches.cpp
  Mbarriers.cpp
  Memory.cpp
  Parser.cpp
  Patterns.cpp
  Tasks.cpp
  mgpu-oracle.cpp
)
mgpu_compile_in_batches(mgpu-oracle 16)
