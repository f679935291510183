#include "bindings/bindings.hpp"
#include "select/cells.hpp"
#include "select/farthest.hpp"

namespace dppcoreset {
namespace {

template <class T>
void bind_cover(py::module_& module, const char* name) {
  using Points = typename Cover<T>::Points;
  py::class_<Cover<T>>(module, name)
      .def(py::init([](const In<Points>& points, const In<Vector>& weights) {
             const py::gil_scoped_release release;
             return Cover<T>(points, weights);
           }),
           borrowed("points"), "weights"_a, py::keep_alive<1, 2>())
      .def("central", &Cover<T>::central, "seeds"_a, "costs"_a, "each"_a, NoGil())
      .def("greedy", &Cover<T>::greedy, "candidates"_a, "costs"_a, "count"_a, NoGil())
      .def_static("pick_in_cells", &pick_in_cells<T>, "points"_a, "places"_a, "weights"_a,
                  "costs"_a, "m"_a, "cell_rows"_a, NoGil());
}

}  // namespace

void bind_select(py::module_& module) {
  bind_cover<double>(module, "Cover");
  bind_cover<float>(module, "RoughCover");
  module.def("pick_farthest", &pick_farthest, "x"_a, "places"_a, "unit"_a, "costs"_a, "m"_a,
             NoGil());
}

}  // namespace dppcoreset
