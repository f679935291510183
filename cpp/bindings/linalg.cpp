#include "bindings/bindings.hpp"
#include "linalg/factors.hpp"
#include "linalg/moments.hpp"
#include "linalg/span.hpp"

namespace dppcoreset {

void bind_linalg(py::module_& module) {
  module.def("symmetric_eigen", &symmetric_eigen, "matrix"_a, "vectors"_a, NoGil());
  module.def("cholesky", &cholesky, "gram"_a, "least"_a, NoGil());
  module.def("log_volume", &log_volume, "rows"_a, "least"_a, NoGil());
  module.def("span_of_rows", &span_of_rows, "rows"_a, NoGil());
  module.def("reciprocal", [](const py::float_& size) { return reciprocal(size); }, "size"_a);
  module.def("reciprocal", py::vectorize(&reciprocal), "size"_a);
}

}  // namespace dppcoreset
