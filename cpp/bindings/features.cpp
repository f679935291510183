#include "bindings/bindings.hpp"
#include "features/filled.hpp"
#include "features/fourier.hpp"
#include "features/lookups.hpp"
#include "features/polynomial.hpp"
#include "features/stored.hpp"
#include "passes/chebyshev.hpp"
#include "passes/gram.hpp"
#include "passes/gridding.hpp"
#include "passes/lonely.hpp"
#include "passes/moments.hpp"

namespace dppcoreset {
namespace {

Stored stored_from(const py::tuple& arrays, OptionalArray<const double> shift,
                   OptionalArray<const double> scale, std::optional<double> constant,
                   std::optional<Index> rows) {
  std::vector<Part> parts;
  for (const py::handle item : arrays) {
    if (!py::isinstance<py::array>(item)) {
      const auto& computed = item.cast<const Features&>();
      require(!rows || computed.rows() == *rows, "parts must have the same number of rows");
      rows = computed.rows();
      parts.push_back({nullptr, computed.cols(), 0, 0, 0, 0, &computed});
      continue;
    }
    const auto array = py::reinterpret_borrow<py::array>(item);
    require(array.ndim() == 1 || array.ndim() == 2, "parts must have one or two dimensions");
    require(!rows || array.shape(0) == *rows, "parts must have the same number of rows");
    const char order = array.dtype().byteorder();
    require(order == '=' || order == '|' || order == (PY_LITTLE_ENDIAN ? '<' : '>'),
            "parts must be in native byte order");
    rows = array.shape(0);
    const bool flat = array.ndim() == 1;
    parts.push_back({static_cast<const char*>(array.data()), flat ? 1 : array.shape(1),
                     array.strides(0), flat ? 0 : array.strides(1), array.dtype().kind(),
                     array.itemsize()});
  }
  require(rows && *rows >= 0, "without parts, the number of rows must be given");
  return Stored(*rows, parts, shift, scale, constant);
}

template <class T>
py::array filled(const Features& features, py::array_t<T> out) {
  T* data = out.mutable_data();
  {
    const py::gil_scoped_release release;
    materialise(features, data);
  }
  return std::move(out);
}

py::array matrix_of(const Features& features) {
  return filled(features, py::array_t<double>({features.rows(), features.cols()}));
}

// These start on a cache line, since the tree reads them a row at a time, in no order.
py::array points_of(const Features& features) {
  constexpr Index kLine = 64;
  py::array_t<float> room(features.rows() * features.cols() + kLine);
  const Index skipped =
      kLine - static_cast<Index>(reinterpret_cast<std::uintptr_t>(room.data()) % kLine);
  const float* start = room.data() + skipped / Index{sizeof(float)};
  return filled(features, py::array_t<float>({features.rows(), features.cols()}, start, room));
}

void translate_not_finite(std::exception_ptr error) {
  try {
    if (error) std::rethrow_exception(error);
  } catch (const NotFinite& at) {
    const auto describe =
        py::module_::import("dppcoreset._native.runtime").attr("not_finite_error");
    py::set_error(PyExc_ValueError, describe(at.row, at.column, at.value));
  }
}

}  // namespace

void bind_features(py::module_& module) {
  module.attr("FARTHEST") = kFarthest;
  module.attr("WINDOW_WIDTH") = kWindowWidth;
  module.def("window_transform", &window_transform, "angles"_a, NoGil());
  // A wheel's modules each hold their own C++ runtime. pybind11's shared translator belongs to the
  // first one that was loaded, and would not recognise the exceptions of this one.
  py::register_local_exception_translator(py::detail::translate_exception);
  py::register_local_exception_translator(translate_not_finite);

  py::class_<Features>(module, "Features")
      .def_property_readonly("rows", &Features::rows)
      .def_property_readonly("cols", &Features::cols)
      .def("matrix", &matrix_of)
      .def("points", &points_of)
      .def("gram", &gram, "rounded"_a, "norms"_a, NoGil())
      .def("row_norms", &row_norms, "coefficients"_a, "out"_a, NoGil())
      .def("column_moments", &column_moments, "weights"_a, NoGil())
      .def("moments", &moments, "weights"_a, NoGil())
      .def("inverse_spread", &inverse_spread, NoGil())
      .def("lonely_rows", &lonely_rows, "count"_a, NoGil())
      .def("power_sum", &power_sum, "power"_a, "weights"_a, NoGil())
      .def("chebyshev_sums", &chebyshev_sums, "weights"_a, "degree"_a, "coefficients"_a, "values"_a,
           NoGil())
      .def("spread", &spread, "weights"_a, "shape"_a, NoGil())
      .def("interpolate", &interpolate, "grids"_a, "shape"_a, NoGil())
      .def("scan", &Features::scan, NoGil());

  py::class_<Stored, Features>(module, "Stored")
      .def(py::init(&stored_from), "parts"_a, "shift"_a = py::none(), "scale"_a = py::none(),
           "constant"_a = py::none(), "rows"_a = py::none(), py::keep_alive<1, 2>());
  py::class_<Filled, Features>(module, "Filled")
      .def(py::init<const Stored&, Vector, Indices, Vector>(), "source"_a, "fills"_a, "flagged"_a,
           "sizes"_a, py::keep_alive<1, 2>());
  py::class_<LookedUp, Features>(module, "LookedUp")
      .def(py::init<RowMatrix, const In<Labels>&>(), "table"_a, borrowed("codes"), KeepSecond());
  bind_view<Remembered>(module, "Remembered", "source"_a);
  bind_view<Subset, In<Indices>>(module, "Subset", "source"_a, borrowed("positions"), KeepSecond());
  bind_view<Weighted, Weights>(module, "Weighted", "source"_a, borrowed("weights"), KeepSecond());
  bind_view<Scaled, Vector>(module, "Scaled", "source"_a, "scale"_a);
  bind_view<Joined, Features>(module, "Joined", "left"_a, "right"_a, KeepSecond());
  bind_view<Transformed<double>, In<Matrix>>(module, "Transformed", "source"_a, "matrix"_a);
  bind_view<Transformed<float>, In<Matrix>>(module, "RoughlyTransformed", "source"_a, "matrix"_a);
  bind_view<Sharing, Features>(module, "Sharing", "source"_a, "derived"_a, KeepSecond());
  bind_view<Fourier, double, bool>(module, "Fourier", "turns"_a, "amplitude"_a, "rounded"_a);

  py::class_<Recurrence>(module, "VandermondeQR")
      .def(py::init([](const In<RowMatrix>& pilot, const In<Vector>& weights, Index count,
                       bool precise) {
             const py::gil_scoped_release release;
             return vandermonde_qr(pilot, weights, count, precise);
           }),
           "pilot"_a, "weights"_a, "count"_a, "precise"_a)
      .def_readonly("n_kept", &Recurrence::size)
      .def_readonly("n_skipped", &Recurrence::skipped)
      .def_readonly("degree", &Recurrence::degree);
  bind_view<Polynomial, Recurrence, bool>(module, "Polynomial", "source"_a, "qr"_a, "vanishing"_a,
                                          KeepSecond());
}

}  // namespace dppcoreset
