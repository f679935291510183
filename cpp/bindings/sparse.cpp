#include "features/sparse.hpp"

#include "bindings/bindings.hpp"

namespace dppcoreset {
namespace {

template <class I>
void bind_index_type(py::class_<SparseRows, Features>& rows) {
  using Places = In<Eigen::VectorX<I>>;
  rows.def(py::init([](const Places& starts, const Places& columns, const In<Vector>& values,
                       Index cols) { return SparseRows(starts, columns, values, cols, I{}); }),
           borrowed("starts"), borrowed("columns"), borrowed("values"), "cols"_a,
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>());
}

}  // namespace

void bind_sparse(py::module_& module) {
  py::class_<SparseRows, Features> rows(module, "SparseRows");
  bind_index_type<std::int32_t>(rows);
  bind_index_type<std::int64_t>(rows);
  py::class_<RoughProjection, Features>(module, "RoughProjection")
      .def(py::init<const SparseRows&, double>(), "source"_a, "unit"_a, py::keep_alive<1, 2>());
}

}  // namespace dppcoreset
