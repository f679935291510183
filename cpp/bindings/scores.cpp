#include "bindings/bindings.hpp"
#include "passes/groups.hpp"
#include "scores/boosting.hpp"
#include "scores/cluster_scores.hpp"
#include "scores/clustering.hpp"
#include "scores/logistic.hpp"
#include "scores/quadratic.hpp"
#include "scores/seeding.hpp"
#include "scores/trials.hpp"
#include "tree/rounding.hpp"

namespace dppcoreset {

void bind_scores(py::module_& module) {
  module.def("assign", &assign<double>, "rows"_a, "weights"_a, "centres"_a, "power"_a, "costs"_a,
             "labels"_a, NoGil());
  module.def("assign_roughly", &assign<float>, "rows"_a, "weights"_a, "centres"_a, "power"_a,
             "costs"_a, "labels"_a, NoGil());
  module.def("seed_centres", &seed_centres, "rows"_a, "weights"_a, "k"_a, "power"_a, "tries"_a,
             "runs"_a, "key"_a, NoGil());
  module.def("refine_centres", &refine_centres, "rows"_a, "weights"_a, "centres"_a, "power"_a,
             "steps"_a, "tolerance"_a, NoGil());
  bind_view<ClusterScores<double>, std::vector<ScoredCentres>, int>(
      module, "ClusterScores", "source"_a, "clusterings"_a, "power"_a);
  bind_view<ClusterScores<float>, std::vector<ScoredCentres>, int>(
      module, "RoughClusterScores", "source"_a, "clusterings"_a, "power"_a);
  bind_view<TrialCosts<double>, In<RowMatrix>, In<IndexMatrix>, int>(
      module, "TrialCosts", "source"_a, "pool"_a, "trials"_a, "power"_a);
  bind_view<TrialCosts<float>, In<RowMatrix>, In<IndexMatrix>, int>(
      module, "RoughTrialCosts", "source"_a, "pool"_a, "trials"_a, "power"_a);

  py::class_<BoostedTrees>(module, "BoostedTrees")
      .def(py::init<const In<RowMatrix>&, RowMatrix, const In<Vector>&, const In<RowMatrix>&, Index,
                    Key>(),
           "x"_a, "residuals"_a, "weights"_a, "cuts"_a, "count"_a, "key"_a, NoGil())
      .def_readonly("gains", &BoostedTrees::gains);
  bind_view<Predicted, In<Matrix>, BoostedTrees, double, double, std::optional<Eigen::Vector2d>>(
      module, "Predicted", "source"_a, "linear"_a, "boosted"_a, "least"_a, "greatest"_a, "shares"_a,
      py::keep_alive<1, 4>());
  bind_view<Ranked, Indices, RowMatrix>(module, "Ranked", "source"_a, "columns"_a, "cuts"_a);

  module.def("regression_cost", &regression_cost, "rows"_a, "weights"_a, "theta"_a, NoGil());
  module.def("subspace_cost", &subspace_cost, "rows"_a, "weights"_a, "spanning"_a, NoGil());
  bind_view<SquaredLengths, double>(module, "SquaredLengths", "source"_a, "least"_a);
  bind_view<Products, Indices, Indices>(module, "Products", "source"_a, "left"_a, "right"_a);
  py::class_<Logistic, Features>(module, "Logistic")
      .def(py::init([](const Features& source, const In<Labels>& classes, Index logits,
                       const std::string& output) {
             return Logistic(source, classes, logits,
                             output == "cost"    ? Logistic::kCost
                             : output == "norms" ? Logistic::kNorms
                                                 : Logistic::kGradient);
           }),
           "source"_a, borrowed("classes"), "logits"_a, "output"_a, py::keep_alive<1, 2>(),
           KeepSecond());

  module.def(
      "encode",
      [](const py::array& values, Index limit, Out<Labels> codes) {
        require(values.ndim() == 1 && values.size() == codes.size(), "one code per value");
        const auto* data = static_cast<const char*>(values.data());
        const Index stride = values.strides(0), width = values.itemsize();
        const py::gil_scoped_release release;
        return encode(data, stride, width, limit, codes);
      },
      "values"_a, "limit"_a, "codes"_a);
  module.def("recode", &recode, "codes"_a, "table"_a, NoGil());
  module.def("tally_codes", &tally_codes, "codes"_a, "count"_a, "weights"_a, NoGil());
  module.def("sort_by_code", &sort_by_code, "codes"_a, "count"_a, "order"_a, NoGil());
  module.def("round_in_order", &round_in_order, "values"_a, "ends"_a, "key"_a, NoGil());
  module.def("round_table", &round_table, "values"_a, "left"_a, "right"_a, "vertices"_a, "key"_a,
             NoGil());
}

}  // namespace dppcoreset
