#include "bindings/bindings.hpp"
#include "dpp/greedy.hpp"
#include "dpp/walk.hpp"
#include "features/nystrom.hpp"

namespace dppcoreset {

static Kernel function_kernel(const Vector& diagonal, const py::function& function, double noise) {
  const auto entries = [function](const Indices& rows, const Indices& columns) {
    const py::gil_scoped_acquire acquire;
    return function(Indices(rows), Indices(columns)).cast<RowMatrix>();
  };
  return {diagonal, entries, noise};
}

void bind_cholesky(py::module_& module) {
  module.def("greedy_subset", &greedy_subset, "rows"_a, "is_kernel"_a, "quality"_a, "given"_a,
             "m"_a, "precision"_a, NoGil());
  py::register_local_exception<NotSemiDefinite>(module, "NotSemiDefinite", PyExc_ValueError);
  py::class_<Kernel>(module, "Kernel")
      .def(py::init(&gaussian_kernel), "x"_a, "noise"_a, py::keep_alive<1, 2>())
      .def(py::init(&function_kernel), "diagonal"_a, "entries"_a, "noise"_a);
  module.def("sample_by_walk", &sample_by_walk, "kernel"_a, "masses"_a, "m"_a, "steps"_a, "key"_a,
             NoGil());
  module.def("greedy_points", &greedy_points, "kernel"_a, "quality"_a, "given"_a, "m"_a, NoGil());
  bind_view<GaussianColumns, In<RowMatrix>>(module, "GaussianColumns", "source"_a, "centres"_a);
  module.def("take_pivots", &take_pivots, "matrix"_a, "candidates"_a, "bars"_a, "most"_a, NoGil());
  module.def("extend_cholesky", &extend_cholesky, "columns"_a, "explained"_a, "lower"_a, "first"_a,
             "factor"_a, "residuals"_a, NoGil());
}

}  // namespace dppcoreset
