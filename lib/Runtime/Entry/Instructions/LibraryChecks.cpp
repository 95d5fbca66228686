//===- LibraryChecks.cpp - What only the conversion can know --------------===//
//
// convert-gpu-to-mgpu sees views, declarations and kinds of memory that no
// address shows. It tells the runtime of them through these functions.
//
//===----------------------------------------------------------------------===//

#include "Entry/Instructions/Library.h"

#include "Model/Cluster.h"
#include "Numerics/Items.h"

using namespace mgpu::rt;

/// Keeps a run from being verified. The text says what no schedule tries.
static Action decodeLeaveOpen(Form &form) {
  form.expect(0, 0);
  return forCohorts([reason = form.signature.text](Context &context, Operands) {
    context.journal.choices.add(context.site, Reach::None,
                                [&] { return reason; });
  });
}

/// Gives a value that may hold anything. The text says what it is.
static Action decodeUndefined(Form &form) {
  form.expect(0, 1);
  return forCohorts(
      [what = form.signature.text](Context &context, Operands operands) {
        operands.out[0] = context.takeUndefined(what);
      });
}

static Action decodePromiseUniform(Form &form) {
  form.expect(1, 0);
  return inLane([](Agent &lane, Operands operands) {
    Lane::of(lane).promiseUniform(operands.in[0]);
  });
}

/// Names what a stray access hits. Returns nothing if it leaves its allocation
/// too, which the access itself will report.
static std::optional<std::string>
describeVictim(Context &context, uint64_t address, int64_t bytes) {
  if (LocalBytes local =
          findLocal(context, address, StateSpace::Generic, bytes))
    return concat("'", local.name, "'");
  Pointer start = resolve(context, address, StateSpace::Generic);
  if (bytes <= 0 || !isInside(start, bytes))
    return std::nullopt;
  return describeElements(*start.buffer,
                          {{start.buffer->address + start.offset, bytes}});
}

/// Takes an address and its bytes, and then triples of a dimension, an index
/// and a size.
static Action decodeReportIndex(Form &form) {
  size_t count = (std::max<size_t>(form.signature.inputs.size(), 2) - 2) / 3;
  form.expect(2 + (3 * count), 0);
  return [count](Context &context, Operands operands) {
    std::optional<std::string> victim = describeVictim(
        context, operands.in[0], static_cast<int64_t>(operands.in[1]));
    for (size_t i = 0; victim && i < count; ++i) {
      Inputs limit = operands.in + 2 + (3 * i);
      if (limit[1] >= limit[2])
        return context.report(Check::Bounds, context.who(),
                              " reaches outside a memref: it takes ", "index ",
                              static_cast<int64_t>(limit[1]), " in dimension ",
                              limit[0], ", which has size ", limit[2],
                              ", and hits ", *victim);
    }
  };
}

/// Takes the start and the size of the shared memory that its text names, and
/// the offset and the size of an access.
static Action decodeReportOverrun(Form &form) {
  form.expect(4, 0);
  return [name = form.signature.text](Context &context, Operands operands) {
    Inputs in = operands.in;
    auto bytes = static_cast<int64_t>(in[3]);
    if (std::optional<std::string> victim =
            describeVictim(context, mgpuiSharedWindow + in[0] + in[2], bytes))
      context.report(Check::Bounds, context.who(), " reaches outside ", name,
                     ": it takes ", plural(bytes, "byte"), " at byte ",
                     static_cast<int64_t>(in[2]), " of ", in[1], ", and hits ",
                     *victim);
  };
}

/// Takes the alignment that an access states, and its address modulo that.
static Action decodeReportMisaligned(Form &form) {
  form.expect(2, 0);
  return [](Context &context, Operands operands) {
    context.report(Check::MisalignedAddress,
                   "this access states an alignment of ", operands.in[0],
                   ", but the address of ", context.who(), " is ",
                   operands.in[1], " past a multiple of that");
  };
}

/// Takes the start and the size of the view that the next copy must stay in.
static Action decodeConfine(Form &form) {
  form.expect(2, 0);
  return inCohort([](Agent &lane, Operands operands) {
    Lane::of(lane).reach = {
        static_cast<int64_t>(operands.in[0] & lowBits(rankShift)),
        static_cast<int64_t>(operands.in[1] & lowBits(rankShift))};
  });
}

/// Takes the alignment that an instruction needs of the memory that its text
/// names, the declared one, and whether ptxas is known to give too little.
static Action decodeRelyOnLayout(Form &form) {
  form.expect(3, 0);
  auto rely = [name = form.signature.text](Context &context,
                                           Operands operands) {
    bool isMisplaced = operands.in[2] != 0;
    context.journal.findings.report(
        {isMisplaced ? Check::BoxAlignment : Check::UndeclaredAlignment,
         context.site},
        [&](Finding &finding) {
          finding.message = concat(
              "this needs an address that is a multiple of ", operands.in[0],
              ", but ", name, " is declared with an alignment of ",
              operands.in[1],
              isMisplaced ? ", and ptxas puts it at no such address" : "");
          finding.fix = "declare the alignment, or round the address up";
        });
  };
  return forCohorts(rely);
}

static Action decodeReportUntraced(Form &form) {
  form.expect(0, 0);
  return forCohorts([](Context &context, Operands) {
    context.report(Check::UntracedAddress,
                   "this op uses or stores a shared address that cannot be "
                   "traced to one variable, so an overrun into the next would "
                   "go unnoticed");
  });
}

/// Takes the address of a local or global variable, and its alignment.
static Action decodeDeclareAlignment(Form &form) {
  form.expect(2, 0);
  return forCohorts([](Context &context, Operands operands) {
    declareAlignment(context, operands.in[0],
                     static_cast<int64_t>(operands.in[1]));
  });
}

/// Takes an address, and whether its allocation has the property in the text.
static Action decodeMark(Form &form) {
  static const std::map<std::string, std::optional<Home>> homes = {
      {"device", Home::Device},
      {"pageable", Home::Pageable},
      {"parameter", Home::Parameters},
      {"registered", std::nullopt}};
  auto found = homes.find(form.signature.text);
  if (found == homes.end())
    form.refuse("memory has no such property");
  form.expect(2, 0);
  return [home = found->second](Context &context, Operands operands) {
    Allocation *allocation = findGlobal(context, operands.in[0]);
    if (!allocation || context.agent)
      return;
    bool holds = operands.in[1] != 0;
    if (home) {
      allocation->home = holds ? *home : Home::Anywhere;
      return;
    }
    allocation->isRegistered = holds;
    const Streams &streams = context.system.streams;
    if (holds ? streams.isInTask() : !streams.isIdle())
      context.journal.choices.add(context.site, Reach::None, [] {
        return "a change to what is registered is not checked against the work "
               "and the tasks that may run beside it";
      });
  };
}

/// Takes the address of a table that the host has filled for later launches.
/// They get it as their parameters, and their reads of it need no check.
static Action decodeSeal(Form &form) {
  form.expect(1, 0);
  return [](Context &context, Operands operands) {
    if (context.agent)
      context.halt(Check::NotModelled, "only host code can seal a table");
    Allocation &table = Allocation::of(
        *resolve(context, operands.in[0], StateSpace::Global).buffer);
    table.home = Home::Parameters;
    table.isConstant = true;
    table.isAddressed = false;
  };
}

void mgpu::rt::addConversionChecks(FunctionDecoders &functions) {
  functions["mgpui_leave_open"] = decodeLeaveOpen;
  functions["mgpui_undefined"] = decodeUndefined;
  functions["mgpui_promise_uniform"] = decodePromiseUniform;
  functions["mgpui_report_untraced"] = decodeReportUntraced;
  functions["mgpui_report_index"] = decodeReportIndex;
  functions["mgpui_report_overrun"] = decodeReportOverrun;
  functions["mgpui_report_misaligned"] = decodeReportMisaligned;
  functions["mgpui_confine"] = decodeConfine;
  functions["mgpui_rely_on_layout"] = decodeRelyOnLayout;
  functions["mgpui_declare_alignment"] = decodeDeclareAlignment;
  functions["mgpui_mark"] = decodeMark;
  functions["mgpui_seal"] = decodeSeal;
}
