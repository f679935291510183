#include "bindings/bindings.hpp"
#include "runtime/parallel.hpp"

namespace dppcoreset {

int host::thread_count() {
  const py::gil_scoped_acquire gil;
  return py::module_::import("dppcoreset._runtime").attr("thread_count")().cast<int>();
}

void host::report(double fraction_done) {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  py::module_::import("dppcoreset._runtime").attr("report")(fraction_done);
}

}  // namespace dppcoreset

PYBIND11_MODULE(DPPCORESET_MODULE, module) {
  dppcoreset::bind_features(module);
  dppcoreset::bind_linalg(module);
  dppcoreset::bind_sampling(module);
  dppcoreset::bind_scores(module);
}
