//===- Origin.cpp - Notes which op each instruction comes from ------------===//

#include "Origin.h"

#include "mgpu/Advice/Advice.h"
#include "mgpu/Dialect/Dialect.h"

using namespace mlir;
using namespace mgpu;

Origin::Origin(Operation *op) {
  Location location = op->getLoc();
  // Inlining wraps a location in those of its calls.
  while (auto site = dyn_cast<CallSiteLoc>(location))
    location = site.getCallee();
  auto fused = dyn_cast<FusedLocWith<DictionaryAttr>>(LocationAttr(location));
  if (!fused)
    return;
  DictionaryAttr facts = fused.getMetadata();
  if (auto name = facts.getAs<StringAttr>("call"))
    call = name;
  isEditable = facts.contains("editable");
  joinsLanes = facts.contains("joins");
  isByOneLane = facts.contains("one_lane");
  isBare = facts.contains("bare");
  hasAutoBarriers = facts.contains("auto_barriers");
}

static bool becomesInstructions(Operation *op) {
  StringRef name = op->getName().getStringRef();
  return op->getNumRegions() == 0 &&
         (llvm::is_contained({"gpu", "nvgpu", "nvvm"},
                             op->getName().getDialectNamespace()) ||
          llvm::is_contained({"llvm.inline_asm", "llvm.call_intrinsic",
                              "llvm.fence", "mgpu.ptx"},
                             name));
}

/// Whether `op` tests an mbarrier once, and leaves it to a loop to try again.
static bool isOneTest(Operation *op) {
  StringRef text = op->getName().getStringRef();
  for (StringRef name : {"asm_string", "ptxCode", "intrin"})
    if (auto own = op->getAttrOfType<StringAttr>(name))
      text = own;
  return !text.contains("bra") &&
         llvm::any_of(std::array{"test_wait", "try_wait", "test.wait"},
                      [&](const char *word) { return text.contains(word); });
}

void mgpu::markOrigins(ModuleOp module) {
  Builder builder(module);
  module.walk([&](Operation *op) {
    if (!becomesInstructions(op))
      return;
    auto instruction = dyn_cast<PtxOp>(op);
    StringRef name =
        instruction ? instruction.getOpcode() : op->getName().getStringRef();
    bool isLoop = !op->use_empty() && isOneTest(op);
    NamedAttrList facts;
    facts.set("call", builder.getStringAttr((isLoop ? "loop around '" : "'") +
                                            name + "'"));
    if (op->use_empty() || isLoop)
      facts.set("editable", builder.getUnitAttr());
    op->setLoc(builder.getFusedLoc(op->getLoc(),
                                   facts.getDictionary(module.getContext())));
  });
}
