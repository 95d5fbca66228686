//===- Launches.cpp - Launches, and where a lane is in one ----------------===//

#include "GPUToMGPU/Memory.h"
#include "LaunchAttributes.h"
#include "Opcodes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mgpu;

static constexpr std::array<char, 3> axisNames = {'x', 'y', 'z'};

static Value readAxis(Flattener &f, StringRef name, unsigned axis) {
  return f.resize(f.readRegister(name + "." + Twine(axisNames[axis])), 64);
}

Value mgpu::getThreadRank(Flattener &f) {
  Value rank = f.integer(0);
  for (unsigned axis : {2, 1, 0})
    rank = f.add(f.multiply(rank, readAxis(f, "%ntid", axis)),
                 readAxis(f, "%tid", axis));
  return rank;
}

Value mgpu::countThreads(Flattener &f) {
  Value count = f.integer(1);
  for (unsigned axis : {0, 1, 2})
    count = f.multiply(count, readAxis(f, "%ntid", axis));
  return count;
}

/// `maxnreg` is only a bound, unless the kernel redistributes its registers.
static void keepRegisterCount(Kernel &kernel) {
  auto count = kernel.source->getAttrOfType<IntegerAttr>("nvvm.maxnreg");
  kernel.launch.walk([&](PtxOp op) {
    if (count && getOpcode(op).is(ptx::Op::Setmaxnreg))
      kernel.launch->setAttr(registersAttrName, count);
  });
}

/// `sizes` are those of the grid, the block, the cluster and the dynamic shared
/// memory. `source` has the body, and may be `launch` itself.
static Outcome emitLaunch(Flattener &f, Operation *launch, Operation *source,
                          ValueRange sizes, function_ref<Outcome()> body) {
  if (f.kernel)
    return Outcome::refuse("in a kernel");
  Scalars indices;
  for (Value size : sizes)
    indices.push_back(f.toIndex(size));
  OperationState state(f.getLoc(), LaunchLanesOp::getOperationName(), indices,
                       {});
  state.addRegion();
  for (StringRef name : {devicesAttrName, staggeredAttrName, dependentAttrName})
    if (Attribute value = launch->getAttr(name))
      state.addAttribute(name, value);
  Kernel kernel{cast<LaunchLanesOp>(f.OpBuilder::create(state)), source};
  findInvariantLoads(kernel);
  OpBuilder::InsertionGuard guard(f);
  f.createBlock(&kernel.launch.getKernel());
  f.kernel = &kernel;
  int hostLoops = std::exchange(f.parallelDepth, 0);
  Outcome outcome = body();
  writeKernelCallees(f);
  YieldOp::create(f, ValueRange());
  finishSharedMemory(f);
  keepRegisterCount(kernel);
  moveKernelCallees(kernel);
  f.parallelDepth = hostLoops;
  f.kernel = nullptr;
  return outcome;
}

template <typename OpT>
static Scalars getLaunchSizes(Flattener &f, OpT op) {
  auto get = [&](Value size, int64_t absent) {
    return size ? f.resize(f.getOne(size), 64, true) : f.integer(absent);
  };
  Scalars sizes;
  for (Value size : std::initializer_list<Value>{
           op.getGridSizeX(), op.getGridSizeY(), op.getGridSizeZ(),
           op.getBlockSizeX(), op.getBlockSizeY(), op.getBlockSizeZ(),
           op.getClusterSizeX(), op.getClusterSizeY(), op.getClusterSizeZ()})
    sizes.push_back(get(size, 1));
  sizes.push_back(get(op.getDynamicSharedMemorySize(), 0));
  return sizes;
}

/// Returns zero for an attribution that declares none.
static int64_t getAlignment(Operation *kernel, unsigned attribution) {
  auto function = dyn_cast<gpu::GPUFuncOp>(kernel);
  auto declared = dyn_cast_if_present<IntegerAttr>(
      function ? function.getWorkgroupAttributionAttr(attribution, "llvm.align")
               : Attribute());
  return declared ? declared.getValue().getLimitedValue(INT32_MAX) : 0;
}

/// Allocates the attributions of `op`, which follow `arguments`, and writes it.
template <typename OpT>
static Outcome inlineKernel(Flattener &f, OpT op, Scalars arguments) {
  auto attributions = op.getBody().getArguments().take_back(
      op.getNumWorkgroupAttributions() + op.getNumPrivateAttributions());
  for (auto [index, attribution] : llvm::enumerate(attributions)) {
    auto type = dyn_cast<MemRefType>(attribution.getType());
    bool isShared = index < op.getNumWorkgroupAttributions();
    if (!type || !f.isModelled(type) ||
        isShared != (getAddressSpace(type) == SharedSpace))
      return Outcome::refuse("with an attribution of this type or space");
    Outcome memory = allocateInKernel(
        f, nameAllocation(op.getLoc(), "attribution " + std::to_string(index)),
        type, isShared ? getAlignment(op, index) : 0);
    if (memory.refusal)
      return memory;
    arguments.append(memory.scalars);
  }
  return f.inlineRegion(op.getBody(), arguments);
}

static Outcome flattenLaunch(Flattener &f, gpu::LaunchOp op) {
  Scalars sizes = getLaunchSizes(f, op);
  return emitLaunch(f, op, op, sizes, [&] {
    Scalars arguments;
    auto addIds = [&](StringRef name) {
      for (unsigned axis : {0, 1, 2})
        arguments.push_back(
            op.getBody().getArgument(arguments.size()).use_empty()
                ? f.integer(0)
                : readAxis(f, name, axis));
    };
    addIds("%ctaid");
    addIds("%tid");
    arguments.append(sizes.begin(), sizes.begin() + 6);
    if (op.hasClusterSize()) {
      addIds("%clusterid");
      arguments.append(sizes.begin() + 6, sizes.begin() + 9);
    }
    return inlineKernel(f, op, arguments);
  });
}

/// Holds a launch to the sizes that its kernel was compiled for.
static void applyBounds(Flattener &f, Operation *kernel,
                        MutableArrayRef<Value> sizes, bool hasClusters) {
  auto read = [&](StringRef name) {
    SmallVector<int64_t> given;
    if (auto values = kernel->getAttrOfType<DenseI32ArrayAttr>(name)) {
      llvm::append_range(given, values.asArrayRef());
      given.resize(3, 1);
    }
    return given;
  };
  auto requireEqual = [&](StringRef name, size_t first) {
    for (auto [axis, size] : llvm::enumerate(read(name)))
      f.require(f.compare(arith::CmpIPredicate::eq, sizes[first + axis],
                          f.integer(size)),
                "the launch differs from its kernel's '" + name + "'");
  };
  constexpr size_t block = 3, cluster = 6;
  for (StringRef name :
       {"known_block_size", "gpu.known_block_size", "nvvm.reqntid"})
    requireEqual(name, block);
  if (SmallVector<int64_t> most = read("nvvm.maxntid"); !most.empty()) {
    Value threads = f.integer(1), limit = threads;
    for (auto [axis, size] : llvm::enumerate(most)) {
      threads = f.multiply(threads, sizes[block + axis]);
      limit = f.multiply(limit, f.integer(size));
    }
    f.require(f.compare(arith::CmpIPredicate::sle, threads, limit),
              "the launch has more threads than its kernel's 'nvvm.maxntid'");
  }
  if (hasClusters)
    requireEqual("nvvm.cluster_dim", cluster);
  else
    for (auto [axis, size] : llvm::enumerate(read("nvvm.cluster_dim")))
      sizes[cluster + axis] = f.integer(size);
  if (auto most = kernel->getAttrOfType<IntegerAttr>("nvvm.cluster_max_blocks"))
    f.require(
        f.compare(arith::CmpIPredicate::sle,
                  f.multiply(f.multiply(sizes[cluster], sizes[cluster + 1]),
                             sizes[cluster + 2]),
                  f.integer(most.getInt())),
        "the launch exceeds its kernel's 'nvvm.cluster_max_blocks'");
  if (kernel->hasAttr("nvvm.blocksareclusters"))
    for (size_t axis : {0, 1, 2})
      sizes[axis] = f.multiply(sizes[axis], sizes[cluster + axis]);
}

static Outcome flattenLaunchFunc(Flattener &f, gpu::LaunchFuncOp op) {
  auto kernel = f.symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      op, op.getKernel());
  if (!kernel || kernel.isExternal())
    return Outcome::refuse("for a kernel that is neither MLIR nor PTX text; "
                           "serialize it with the format 'isa'");
  Scalars copies;
  Outcome arguments = passParameters(f, op, kernel, copies);
  if (arguments.refusal)
    return arguments;
  Scalars sizes = getLaunchSizes(f, op);
  applyBounds(f, kernel, sizes, op.hasClusterSize());
  Outcome outcome = emitLaunch(f, op, kernel, sizes, [&] {
    auto function = dyn_cast<gpu::GPUFuncOp>(*kernel);
    return function ? inlineKernel(f, function, arguments.scalars)
                    : inlineFunction(f, kernel, arguments.scalars);
  });
  for (Value copy : copies)
    f.callExtern("mgpui_device_free", copy);
  return outcome;
}

/// Holds an id below its `upper_bound`, and a size to at most that.
template <typename OpT>
static Value applyUpperBound(Flattener &f, OpT op, Value value) {
  bool isSize =
      isa<gpu::BlockDimOp, gpu::GridDimOp, gpu::ClusterDimOp,
          gpu::ClusterDimBlocksOp, gpu::SubgroupSizeOp, gpu::NumSubgroupsOp>(
          op.getOperation());
  if (std::optional<APInt> bound = op.getUpperBound())
    f.require(f.compare(isSize ? arith::CmpIPredicate::ule
                               : arith::CmpIPredicate::ult,
                        f.resize(value, 64), f.integer(bound->getSExtValue())),
              "the launch exceeds this op's 'upper_bound'");
  return value;
}

template <typename OpT, typename Compute>
static void addKernelValue(Rules &rules, Compute compute) {
  rules.add<OpT>([compute](Flattener &f, OpT op) {
    return f.kernel ? Outcome(applyUpperBound(f, op, compute(f, op)))
                    : Outcome::refuse("in host code");
  });
}

template <typename OpT>
static void addRegister(Rules &rules, StringLiteral name) {
  addKernelValue<OpT>(rules, [name](Flattener &f, OpT op) {
    return readAxis(f, name, static_cast<unsigned>(op.getDimension()));
  });
}

void mgpu::addLaunchRules(Rules &rules) {
  rules.add<gpu::LaunchOp>(flattenLaunch);
  rules.add<gpu::LaunchFuncOp>(flattenLaunchFunc);
  rules.add<LaunchLanesOp>([](Flattener &f, LaunchLanesOp op) {
    return emitLaunch(f, op, op, f.getAll(op->getOperands()),
                      [&] { return f.inlineRegion(op.getKernel(), {}); });
  });

  addRegister<gpu::ThreadIdOp>(rules, "%tid");
  addRegister<gpu::BlockDimOp>(rules, "%ntid");
  addRegister<gpu::BlockIdOp>(rules, "%ctaid");
  addRegister<gpu::GridDimOp>(rules, "%nctaid");
  addRegister<gpu::ClusterIdOp>(rules, "%clusterid");
  addRegister<gpu::ClusterDimOp>(rules, "%nclusterid");
  addRegister<gpu::ClusterBlockIdOp>(rules, "%cluster_ctaid");
  addRegister<gpu::ClusterDimBlocksOp>(rules, "%cluster_nctaid");
  addKernelValue<gpu::GlobalIdOp>(rules, [](Flattener &f, gpu::GlobalIdOp op) {
    auto axis = static_cast<unsigned>(op.getDimension());
    Value block = readAxis(f, "%ctaid", axis);
    Value first = f.multiply(block, readAxis(f, "%ntid", axis));
    return f.add(first, readAxis(f, "%tid", axis));
  });
  addKernelValue<gpu::LaneIdOp>(rules, [](Flattener &f, gpu::LaneIdOp) {
    return f.readRegister("%laneid");
  });
  addKernelValue<gpu::SubgroupSizeOp>(
      rules, [](Flattener &f, gpu::SubgroupSizeOp) { return f.integer(32); });
  addKernelValue<gpu::SubgroupIdOp>(
      rules, [](Flattener &f, gpu::SubgroupIdOp) -> Value {
        return arith::DivUIOp::create(f, getThreadRank(f), f.integer(32));
      });
  addKernelValue<gpu::NumSubgroupsOp>(
      rules, [](Flattener &f, gpu::NumSubgroupsOp) -> Value {
        return arith::CeilDivUIOp::create(f, countThreads(f), f.integer(32));
      });
}
