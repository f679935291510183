#include "balance/halving.hpp"
#include "balance/pairs.hpp"
#include "bindings/bindings.hpp"
#include "dpp/accept_reject.hpp"
#include "dpp/chain_rule.hpp"
#include "dpp/eigenvectors.hpp"
#include "passes/estimate.hpp"
#include "tree/thinning.hpp"
#include "tree/tree.hpp"

namespace dppcoreset {

// For the chain rule, `bounds` must be the marginals themselves.
static Indices sample_projection(const Features& features, const In<Matrix>& transform,
                                 const Categorical& bounds, double bound_scale, bool chain,
                                 Key key) {
  const Index n = features.rows();
  require(bounds.size() == n && transform.cols() <= n && bounds.total() > 0,
          "the bounds do not fit");
  if (chain) return sample_by_chain_rule(features, transform, bounds.masses(), key);
  return sample_by_accept_reject(features, Matrix(transform), bounds, bound_scale, key);
}

static auto as_tuple(Drawn drawn) {
  return std::tuple(std::move(drawn.rows), std::move(drawn.own), std::move(drawn.links),
                    std::move(drawn.swings), std::move(drawn.signs));
}

using TermTuple = std::pair<const Features*, double>;
using GridsTuple = std::tuple<const Features*, const Features*, RowMatrix, RowMatrix, double>;

static auto balanced(const In<Points>& points, const In<Vector>& masses, const In<Vector>& weights,
                     const In<Vector>& thinned, const In<Indices>& ends,
                     const std::vector<TermTuple>& given_terms,
                     const std::vector<GridsTuple>& given_grids, Index n, int levels, Key key) {
  std::vector<DenseTerm> terms;
  for (const auto& [features, importance] : given_terms) terms.push_back({features, importance});
  std::vector<Grids> grids;
  for (const auto& [ranks, amounts, divisions, shifts, importance] : given_grids) {
    grids.push_back({ranks, amounts, divisions, shifts, importance});
  }
  return as_tuple(
      sample_balanced({points, masses, weights, thinned, ends}, terms, grids, n, levels, key));
}

void bind_sampling(py::module_& module) {
  py::class_<Categorical>(module, "Categorical")
      .def(py::init<const In<Vector>&>(), borrowed("masses"), py::keep_alive<1, 2>(), NoGil())
      .def_property_readonly("total", &Categorical::total)
      .def("sample", &Categorical::sample, "count"_a, "key"_a, NoGil());
  module.def("sample_uniform", &sample_uniform, "n"_a, "count"_a, "key"_a, NoGil());

  module.def("sample_projection", &sample_projection, "features"_a, "transform"_a, "bounds"_a,
             "bound_scale"_a, "chain"_a, "key"_a, NoGil());
  py::class_<EigenvectorChoice>(module, "EigenvectorChoice")
      .def(py::init<const In<Vector>&, Index>(), "eigenvalues"_a, "m"_a, NoGil())
      .def_property_readonly("log_normaliser", &EigenvectorChoice::log_normaliser)
      .def("probabilities", &EigenvectorChoice::probabilities, NoGil())
      .def("sample", &EigenvectorChoice::sample, "key"_a);

  module.def("estimate", &estimate, "kind"_a, "q"_a, "values"_a, "indicator"_a, "groups"_a,
             "count"_a, "total"_a, "weights"_a, "places"_a, "given"_a, "unbiased"_a, "own"_a,
             "links"_a, "swings"_a, "signs"_a);
  module.attr("FEW_REPLICATES") = kFewReplicates;
  module.def(
      "replicate_changes",
      [](const In<Vector>& own, const In<Vector>& links, const In<Vector>& swings,
         const In<SignBits>& signs, Index count, Key key) {
        require(links.size() == own.size() && swings.size() == own.size() &&
                    signs.size() == own.size() && count > 0,
                "there must be one of each term per row");
        return Variance{own, links, swings, signs}.replicates(count, key);
      },
      "own"_a, "links"_a, "swings"_a, "signs"_a, "count"_a, "key"_a, NoGil());
  module.def("marginal_scales", &marginal_scales, "masses"_a, "ends"_a, "totals"_a, NoGil());
  module.def("thin", &thin, "scores"_a, "weights"_a, "cells"_a, "levels"_a, "key"_a, NoGil());
  module.def("sample_balanced", &balanced, "points"_a, "masses"_a, "weights"_a, "thinned"_a,
             "ends"_a, "terms"_a, "grids"_a, "n"_a, "levels"_a, "key"_a, NoGil());
  module.def("pair_rows", &pair_rows, "points"_a, "ends"_a, NoGil());
  py::class_<DuelTree>(module, "DuelTree")
      .def(py::init<const In<Points>&, const In<Vector>&, const In<Indices>&>(), "points"_a,
           "masses"_a, "ends"_a, NoGil())
      .def("sample", &DuelTree::sample, "key"_a, NoGil())
      .def(
          "sample_with_errors",
          [](const DuelTree& tree, Key key) { return as_tuple(tree.sample_with_errors(key)); },
          "key"_a, NoGil())
      .def("order", &DuelTree::order)
      .def("basis", &DuelTree::basis, NoGil())
      .def("variance", &DuelTree::variance, "values"_a, NoGil())
      .def("inclusion_probability", &DuelTree::inclusion_probability, "rows"_a, NoGil())
      .def("log_probability", &DuelTree::log_probability, "rows"_a, NoGil());
}

}  // namespace dppcoreset
