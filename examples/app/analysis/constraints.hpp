#pragma once

#include <span>
#include <vector>

#include "deck/model.hpp"

namespace app {

/// The model's *EQUATIONs, solved for their dependent degrees of freedom: u = T q, where q holds the others.
/// Eliminating them, rather than adding multipliers or penalties, keeps the stiffness T'KT positive definite.
class Constraints {
 public:
  struct Term {
    Index dof = 0;  ///< never a dependent one
    double weight = 0;
  };

  Constraints() = default;  ///< none

  /// Throws gusset::InputError if two equations have one dependent, or if dependents depend on each other in a ring.
  explicit Constraints(const Model& model);

  bool is_dependent(Index dof) const { return !row_of_.empty() && row_of_[dof] >= 0; }

  /// Where the equation that eliminates this dependent stands.
  Location where(Index dependent) const { return rows_[row_of_[dependent]].where; }

  /// Calls visit(term) for each entry in the row of T that belongs to any degree of freedom.
  template <class Visit>
  void for_each_term(Index dof, Visit visit) const {
    if (!is_dependent(dof)) return visit(Term{dof, 1});
    for (const Term& term : rows_[row_of_[dof]].terms) visit(term);
  }

  /// u = T q, in place: sets the dependent entries from the others.
  void expand(std::span<double> displacements) const;

  /// T' f, in place: hands the dependent entries over to the others.
  void reduce(std::span<double> forces) const;

 private:
  struct Row {
    Index dependent = 0;
    Location where;
    std::vector<Term> terms;
  };

  void substitute(const Model& model, Id row, Index& allowance);

  std::vector<Row> rows_;   ///< one for each equation
  std::vector<Id> row_of_;  ///< by degree of freedom, or -1; empty without equations
};

}  // namespace app
