#include "bindings/bindings.hpp"
#include "dpp/greedy.hpp"
#include "features/nystrom.hpp"

namespace dppcoreset {

void bind_cholesky(py::module_& module) {
  module.def("greedy_subset", &greedy_subset, "rows"_a, "is_kernel"_a, "quality"_a, "given"_a,
             "m"_a, "precision"_a, NoGil());
  bind_view<GaussianColumns, In<RowMatrix>>(module, "GaussianColumns", "source"_a, "centres"_a);
  module.def("take_pivots", &take_pivots, "matrix"_a, "candidates"_a, "bars"_a, "most"_a, NoGil());
  module.def("extend_cholesky", &extend_cholesky, "columns"_a, "explained"_a, "lower"_a, "first"_a,
             "factor"_a, "residuals"_a, NoGil());
}

}  // namespace dppcoreset
