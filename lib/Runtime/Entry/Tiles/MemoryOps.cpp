//===- MemoryOps.cpp - Views, loads and stores ----------------------------===//

#include "Memory/Transfer.h"
#include "Numerics/Items.h"
#include "Units/Accesses/GlobalMemory.h"
#include "Units/Accesses/Movement.h"

using namespace mgpu::rt;

int64_t mgpui_ref_size(MgpuiContext *opaque, int64_t site, MgpuiRef ref,
                       int64_t dim) {
  Context &context = Context::enter(opaque, site);
  View view = context.getView(ref);
  if (dim < 0 || dim >= view.rank)
    context.halt(Check::Bounds, context.who(), " asks for dimension ", dim,
                 " of a ref of rank ", view.rank);
  return view[static_cast<int>(dim)].extent;
}

MgpuiRef mgpui_slice(MgpuiContext *opaque, int64_t site, MgpuiRef ref,
                     const int64_t *starts, const int64_t *sizes,
                     const int64_t *steps, int64_t dropped) {
  Context &context = Context::enter(opaque, site);
  Box box{starts, sizes, steps, static_cast<uint64_t>(dropped)};
  std::array<int64_t, size_t{3} * maxRank> numbers;
  size_t count = 0;
  for (int d = context.worker.views.getRank(ref); d-- > 0;)
    for (int64_t number : {starts[d], sizes[d], steps[d]})
      numbers[count++] = number;
  return context.worker.views.recall(
      context.site, ref, {numbers.data(), count}, [&] {
        View view = context.getView(ref);
        checkShape(context, std::span(sizes, view.rank));
        for (int64_t step : std::span(steps, view.rank))
          if (step <= 0)
            context.halt(Check::NotModelled,
                         "a slice's steps must be positive, found ", step);
        return context.getRef(view.slice(box, context.site));
      });
}

MgpuiRef mgpui_transpose(MgpuiContext *opaque, int64_t site, MgpuiRef ref,
                         const int64_t *permutation) {
  Context &context = Context::enter(opaque, site);
  return context.worker.views.recall(context.site, ref, {}, [&] {
    return context.getRef(context.getView(ref).transpose(permutation));
  });
}

MgpuiRef mgpui_reshape(MgpuiContext *opaque, int64_t site, MgpuiRef ref,
                       const int64_t *shape, int64_t rank) {
  Context &context = Context::enter(opaque, site);
  View view = context.getView(ref);
  std::span newShape(shape, rank);
  checkShape(context, newShape);
  auto refuse = [&](const char *reason) {
    context.halt(Check::BadView, "cannot reshape this ",
                 join(view.shape(), "x"), " view of '", view.buffer->name,
                 "' to ", join(newShape, "x"), ": ", reason);
  };
  if (countElements(newShape) != view.size())
    refuse("the numbers of elements differ");
  // A view that lies wholly outside stays harmless until it is accessed.
  if (!view.isVoid && !checkBounds(context, view))
    throw Halt();
  std::optional<View> result = view.reshape(newShape);
  if (!result)
    refuse("its elements are not evenly spaced in that order");
  return context.getRef(result.value_or(view));
}

/// Returns the box of a load or a store, and whether it is in bounds where the
/// mask selects it.
static std::pair<View, bool> takeBox(Context &context, MgpuiRef ref,
                                     const Box &box, const std::byte *mask) {
  View view = context.getView(ref).slice(box, context.site);
  if (mask && view.overhangs()) {
    int64_t selectedOutside = 0;
    for (int64_t item = 0; item < view.size(); ++item)
      selectedOutside += isSelected(mask, item);
    forEachElement(view, [&](int64_t item, int64_t) {
      selectedOutside -= isSelected(mask, item);
    });
    if (selectedOutside == 0)
      return {view, true};
  }
  return {view, checkBounds(context, view)};
}

void mgpui_load(MgpuiContext *opaque, int64_t site, MgpuiRef ref,
                const int64_t *starts, const int64_t *sizes, const void *mask,
                void *tile) {
  Context &context = Context::enter(opaque, site);
  const auto *selected = static_cast<const std::byte *>(mask);
  auto *items = static_cast<std::byte *>(tile);
  auto [view, inBounds] = takeBox(context, ref, {starts, sizes}, selected);
  if (mask || !inBounds)
    fillItems(view.element(), items, view.size(),
              mask ? 0 : context.getFreshBits(view.buffer->type));
  readView(context, view, {}, items, selected);
}

void mgpui_load_clipped(MgpuiContext *opaque, int64_t site, MgpuiRef ref,
                        const int64_t *starts, const int64_t *sizes,
                        const void *mask, void *tile) {
  Context &context = Context::enter(opaque, site);
  const auto *selected = static_cast<const std::byte *>(mask);
  auto *items = static_cast<std::byte *>(tile);
  View view = context.getView(ref).slice({starts, sizes}, context.site);
  if (view.overhangs())
    fillItems(view.element(), items, view.size(),
              context.getUnwrittenBits(view.buffer->type));
  for (int64_t item = 0; mask && item < view.size(); ++item)
    if (!isSelected(selected, item))
      writeItem(view.element(), items, item, 0);
  readView(context, view, {}, items, selected);
}

void mgpui_store(MgpuiContext *opaque, int64_t site, MgpuiRef ref,
                 const int64_t *starts, const int64_t *sizes, const void *mask,
                 const void *tile) {
  Context &context = Context::enter(opaque, site);
  const auto *selected = static_cast<const std::byte *>(mask);
  writeView(context, takeBox(context, ref, {starts, sizes}, selected).first, {},
            static_cast<const std::byte *>(tile), selected);
}

void mgpui_fill(MgpuiContext *opaque, int64_t site, MgpuiRef ref,
                const void *element) {
  Context &context = Context::enter(opaque, site);
  View view = context.getView(ref);
  checkBounds(context, view);
  Pool::Lease tile = context.leaseTile(view);
  if (!view.buffer->isSkipped)
    fillItems(
        view.element(), tile.data(), view.size(),
        readItem(view.element(), static_cast<const std::byte *>(element), 0));
  writeView(context, view, {}, tile.data());
}

void mgpui_copy(MgpuiContext *opaque, int64_t site, MgpuiRef source,
                MgpuiRef target) {
  Context &context = Context::enter(opaque, site);
  View from = context.getView(source);
  View to = context.getView(target);
  if (from.shape() != to.shape())
    context.halt(Check::Bounds, context.who(), " copies ",
                 join(from.shape(), "x"), " elements to ",
                 join(to.shape(), "x"));
  checkBounds(context, from);
  checkBounds(context, to);
  writeView(context, to, {}, readTile(context, from, {}).data());
}
