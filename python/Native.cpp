//===- Native.cpp - The C API, for Python ---------------------------------===//

#include "mgpu-c/Interpreter.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <memory>

namespace nb = nanobind;

namespace {
/// Arrays cross as bytes, since DLPack lacks some of their element types.
using Bytes = nb::ndarray<nb::numpy, uint8_t, nb::ndim<1>, nb::c_contig>;
using InputBytes = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig>;
using Shape = std::vector<int64_t>;
using Input =
    std::tuple<std::string, Shape, std::optional<InputBytes>, MgpuiUse>;

class Run {
public:
  explicit Run(MgpuiRun *run) : run(run, mgpuiRunDestroy) {
    if (const char *error = mgpuiRunGetError(run))
      throw nb::value_error(error);
  }

  const char *getReport() const { return mgpuiRunGetReport(run.get()); }

  nb::bytes getOutput() const {
    size_t size = 0;
    const char *text = mgpuiRunGetOutput(run.get(), &size);
    return nb::bytes(text, size);
  }

  nb::bytes getLog() const {
    size_t size = 0;
    const char *text = mgpuiRunGetLog(run.get(), &size);
    return nb::bytes(text, size);
  }

  std::vector<std::tuple<std::string, Shape>> getResultTypes() const {
    std::vector<std::tuple<std::string, Shape>> types;
    for (size_t i = 0; i < mgpuiRunGetNumResults(run.get()); ++i) {
      MgpuiArray result = mgpuiRunGetResult(run.get(), i);
      types.emplace_back(result.elementType,
                         Shape(result.shape, result.shape + result.rank));
    }
    return types;
  }

  Bytes viewResult(size_t index, size_t size) const {
    return {mgpuiRunGetResult(run.get(), index).data, {size}};
  }

private:
  std::shared_ptr<MgpuiRun> run;
};

class Program {
public:
  Program(const nb::bytes &source, const char *name, const char *entry) {
    const char *text = source.c_str();
    size_t size = source.size();
    nb::gil_scoped_release unlocked;
    program.reset(mgpuiProgramCreate(text, size, name, entry),
                  mgpuiProgramDestroy);
    if (const char *error = mgpuiProgramGetError(program.get()))
      throw nb::value_error(error);
  }

  bool needsValues(size_t index) const {
    nb::gil_scoped_release unlocked;
    return mgpuiProgramNeedsValues(program.get(), index);
  }

  Run run(const std::vector<Input> &inputs,
          const std::vector<std::string> &options) const {
    std::vector<MgpuiArray> arrays;
    arrays.reserve(inputs.size());
    for (const auto &[type, shape, bytes, use] : inputs)
      arrays.push_back({type.c_str(), shape.data(), shape.size(),
                        bytes ? const_cast<uint8_t *>(bytes->data()) : nullptr,
                        use});
    std::vector<const char *> settings;
    settings.reserve(options.size());
    for (const std::string &option : options)
      settings.push_back(option.c_str());
    nb::gil_scoped_release unlocked;
    return Run(mgpuiRunCreate(program.get(), arrays.data(), arrays.size(),
                              settings.data(), settings.size()));
  }

private:
  std::shared_ptr<MgpuiProgram> program;
};
} // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): in the macro.
NB_MODULE(_native, module) {
  // JAX's caches keep programs alive until the process ends.
  nb::set_leak_warnings(false);
  nb::enum_<MgpuiUse>(module, "Use")
      .value("IN", MgpuiUseIn)
      .value("IN_OUT", MgpuiUseInOut)
      .value("OUT", MgpuiUseOut);
  nb::class_<Run>(module, "Run")
      .def_prop_ro("report", &Run::getReport)
      .def_prop_ro("output", &Run::getOutput)
      .def_prop_ro("log", &Run::getLog)
      .def_prop_ro("result_types", &Run::getResultTypes)
      .def("view_result", &Run::viewResult, nb::rv_policy::reference_internal);
  nb::class_<Program>(module, "Program")
      .def(nb::init<const nb::bytes &, const char *, const char *>())
      .def("needs_values", &Program::needsValues)
      .def("run", &Program::run);
}
