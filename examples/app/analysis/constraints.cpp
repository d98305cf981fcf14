#include "analysis/constraints.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

namespace app {
namespace {

/// A chain of equations can fill in to the square of its length. So many terms may be added to those in the deck.
constexpr Index most_added_terms = 2'000'000;

}  // namespace

Constraints::Constraints(const Model& model) {
  if (model.equations.empty()) return;
  const Diagnostics& diagnostics = model.diagnostics;
  row_of_.assign(model.dofs(), -1);
  Index allowance = most_added_terms;
  for (const Equation& equation : model.equations) {
    const Equation::Term& first = equation.terms.front();
    if (is_dependent(first.dof)) {
      diagnostics.fail(first.node.where,
                       fmt::format("{} is already the first term of the equation at {}; put another term first",
                                   model.dof_name(first.dof), diagnostics.place(where(first.dof))));
    }
    row_of_[first.dof] = static_cast<Id>(rows_.size());
    rows_.push_back({first.dof, first.node.where, {}});
    allowance += std::ssize(equation.terms);
  }

  // Depth first, so that a row is substituted after the rows that it names; with a stack, as chains can be long.
  enum class State : char { waiting, open, done };
  std::vector<State> states(rows_.size(), State::waiting);
  std::vector<Id> stack;
  for (Id root = 0; root < std::ssize(rows_); ++root) {
    for (stack.push_back(root); !stack.empty();) {
      const Id row = stack.back();
      if (states[row] != State::waiting) {
        if (std::exchange(states[row], State::done) == State::open) substitute(model, row, allowance);
        stack.pop_back();
        continue;
      }
      states[row] = State::open;
      for (const Equation::Term& term : std::span(model.equations[row].terms).subspan(1)) {
        if (!is_dependent(term.dof)) continue;
        if (states[row_of_[term.dof]] == State::open) {
          diagnostics.fail(term.node.where,
                           fmt::format("the equations make {} depend on itself", model.dof_name(term.dof)));
        }
        stack.push_back(row_of_[term.dof]);
      }
    }
  }
}

void Constraints::substitute(const Model& model, Id row, Index& allowance) {
  const std::span terms(model.equations[row].terms);
  std::map<Index, double> weights;
  for (const Equation::Term& term : terms.subspan(1)) {
    const double factor = -term.coefficient / terms.front().coefficient;
    for_each_term(term.dof, [&](const Term& part) {
      weights[part.dof] += factor * part.weight;
      --allowance;
    });
    if (allowance < 0) {
      model.diagnostics.fail(rows_[row].where, fmt::format("substituting the equations into each other passes the "
                                                           "limit of {} added terms",
                                                           most_added_terms));
    }
  }
  for (const auto& [dof, weight] : weights) rows_[row].terms.push_back({dof, weight});
}

void Constraints::expand(std::span<double> displacements) const {
  for (const Row& row : rows_) {
    double sum = 0;
    for (const Term& term : row.terms) sum += term.weight * displacements[term.dof];
    displacements[row.dependent] = sum;
  }
}

void Constraints::reduce(std::span<double> forces) const {
  for (const Row& row : rows_) {
    const double force = std::exchange(forces[row.dependent], 0);
    for (const Term& term : row.terms) forces[term.dof] += term.weight * force;
  }
}

}  // namespace app
