add_library(MGPURuntime STATIC
  Checker/Access.cpp
  Checker/AccessList.cpp
  Checker/AtomicRanges.cpp
  Checker/ClusterClock.cpp
  Checker/Components.cpp
  Checker/Conflict.cpp
  Checker/Contention.cpp
  Checker/CrossChecker.cpp
  Checker/FlagChecker.cpp
  Checker/GridChecker.cpp
  Checker/GroupQueue.cpp
  Checker/History.cpp
  Checker/MemoryChecker.cpp
  Checker/Moment.cpp
  Checker/PhaseChecker.cpp
  Checker/RegisterChecker.cpp
  Checker/Releases.cpp
  Checker/RoundChecker.cpp
  Checker/SignalDiagnosis.cpp
  Checker/TensorOrder.cpp
  Checker/Timeline.cpp
  Checker/VisitChecker.cpp
  Exploration.cpp
  Explorer/Choosers.cpp
  Explorer/PathSearch.cpp
  Explorer/Schedule.cpp
  Explorer/Trace.cpp
  Machine/Addresses.cpp
  Machine/Agent.cpp
  Machine/Allocation.cpp
  Machine/Arguments.cpp
  Machine/Atomics.cpp
  Machine/BarrierOps.cpp
  Machine/BarrierTable.cpp
  Machine/Block.cpp
  Machine/Cluster.cpp
  Machine/ClusterBarrier.cpp
  Machine/Context.cpp
  Machine/Copies.cpp
  Machine/CopyLimits.cpp
  Machine/Device.cpp
  Machine/FiniteValues.cpp
  Machine/Flags.cpp
  Machine/GridRun.cpp
  Machine/Im2col.cpp
  Machine/Lanes.cpp
  Machine/Launch.cpp
  Machine/LaunchControl.cpp
  Machine/LaunchLimits.cpp
  Machine/MBarrier.cpp
  Machine/Mesh.cpp
  Machine/MmaOperands.cpp
  Machine/Movement.cpp
  Machine/NamedBarrier.cpp
  Machine/Outputs.cpp
  Machine/OperandCache.cpp
  Machine/PlainAccesses.cpp
  Machine/ReductionQueue.cpp
  Machine/RegisterPool.cpp
  Machine/ResidentRun.cpp
  Machine/Semaphores.cpp
  Machine/SpinWatch.cpp
  Machine/Tcgen05.cpp
  Machine/Tcgen05Limits.cpp
  Machine/Tcgen05Operands.cpp
  Machine/TensorMemory.cpp
  Machine/TmemAccesses.cpp
  Machine/Tracing.cpp
  Machine/Turns.cpp
  Machine/Values.cpp
  Machine/Wgmma.cpp
  Machine/WgmmaLimits.cpp
  Memory/Buffer.cpp
  Memory/Footprint.cpp
  Memory/RowCopy.cpp
  Memory/Transfer.cpp
  Memory/View.cpp
  Memory/ViewTable.cpp
  Numerics/ElementType.cpp
  Numerics/Items.cpp
  Numerics/Mma.cpp
  Numerics/Reduce.cpp
  Numerics/Simd.cpp
  Scheduler/Coroutine.cpp
  Scheduler/Scheduler.cpp
  Session.cpp
  Support/Array.cpp
  Support/Backup.cpp
  Support/Finding.cpp
  Support/FindingLog.cpp
  Support/HostLimits.cpp
  Support/Pool.cpp
  Tracer/AgentTrace.cpp
  Tracer/Causes.cpp
  Tracer/ClusterTrace.cpp
  Tracer/Episode.cpp
  Tracer/Explanation.cpp
  Tracer/Recording.cpp
  Tracer/Tracer.cpp
  Tracer/WaitGraph.cpp
  Tracer/Watch.cpp
)
file(GLOB_RECURSE instructions CONFIGURE_DEPENDS Instructions/*.cpp)
target_sources(MGPURuntime PRIVATE ${instructions})
set_source_files_properties(${instructions} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(MGPURuntime PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(MGPURuntime
  PRIVATE Boost::context hwy::hwy Threads::Threads)
# Calls within the runtime need not go through a shared library's tables.
set_target_properties(MGPURuntime PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(MGPURuntime PRIVATE -fno-semantic-interposition)
# Highway includes these once for each instruction set.
set_source_files_properties(Memory/RowCopy.cpp Numerics/Simd.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Register tiles are arrays of vectors, which scalable vectors cannot form.
target_compile_definitions(MGPURuntime PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSSE3)")
# GCC warns about the part of std::sort that arrays this short never reach.
target_compile_options(MGPURuntime PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds>)
mgpu_compile_in_batches(MGPURuntime 16)
