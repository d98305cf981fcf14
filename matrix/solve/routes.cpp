// Which layouts each method may take, and how each is made when its turn comes.
#include "matrix/cpu/sparse/pivot_orders.hpp"
#include "matrix/solve/factoring.hpp"
#include "matrix/store/store.hpp"

namespace gusset::detail {

bool Factoring::pivots_on_trees() const { return may_pivot_on_a_tree(problem_, engine_.takes_trees()); }

bool Factoring::keeps_band(const Symbolic& symbolic, Factorization method) const {
  if (symbolic.tree) return false;
  if (method == Factorization::cholesky || !pivots_on_trees()) return true;
  // A narrow band's LDL' is mostly the padding of its tiles. Its LU is as wide everywhere as it is anywhere.
  return method == Factorization::lu &&
         symbolic.work(method, Scalar::double_, false).factor_entries <= 4 * symbolic.nonzeros;
}

std::vector<Route> Factoring::routes_for(Factorization method) const {
  // Shares go to a solver that delays pivots as it factors, and does so more readily the second time.
  if (problem_.entries.share && method != Factorization::cholesky) return {Route::tree, Route::delayed};
  if (keeps_band(*prepared().symbolic, method)) return {Route::plain};
  if (method == Factorization::cholesky) return {Route::tree};
  std::vector<Route> routes;
  if (history_.pivots && history_.pivots_method == method) routes.push_back(Route::kept);
  routes.push_back(Route::tree);
  if (method == Factorization::lu && prepared().multipliers.empty()) routes.push_back(Route::matched);
  routes.push_back(Route::delayed);
  return routes;
}

std::shared_ptr<const Symbolic> Factoring::own_tree(std::shared_ptr<const Symbolic> analysed) const {
  if (analysed->tree && !analysed->row_order) return analysed;
  const Ordering of_band = analysed->work(Factorization::cholesky, Scalar::double_, true).ordering;
  return analyse(*problem_.entries.pattern(), Storage::sparse, analysed->tree ? settings_.ordering : of_band,
                 settings_.threads);
}

std::shared_ptr<const Symbolic> Factoring::matched_tree() {
  const double shift = state_.deficiency ? state_.deficiency->shift : 0;
  if (!state_.matched) state_.matched = cpu::match_rows(on_host(), shift, settings_.ordering, settings_.threads);
  return state_.matched;
}

std::shared_ptr<const Symbolic> Factoring::first_tree(Factorization method) {
  const bool lu = method == Factorization::lu;
  if (lu && state_.matched) return state_.matched;
  const auto own = [&] { return own_tree(prepared().symbolic); };
  if (method == Factorization::cholesky || prepared().multipliers.empty()) return own();
  auto paired = cpu::pair_multipliers(on_host(), prepared().multipliers, own, lu, settings_.threads);
  return paired ? paired : matched_tree();
}

std::shared_ptr<const Symbolic> Factoring::delayed_tree(const FactorOptions& start) const {
  return cpu::delay_pivots(on_host(), start, settings_.threads, [&](Bytes fronts) {
    require_within_limit("the entries and the search for pivots", problem_.entries.bytes() + fronts, settings_);
  });
}

std::shared_ptr<const Symbolic> Factoring::order_for_shares(Factorization method) const {
  const auto& analysed = method == Factorization::ldlt ? prepared().for_ldlt : prepared().symbolic;
  return analysed->row_order && method != Factorization::lu ? own_tree(analysed) : analysed;
}

void Factoring::lay_out() {
  const Attempt step = attempt();
  if (step.symbolic) return;
  if (problem_.entries.share) return void(state_.attempts.front().symbolic = order_for_shares(step.method));
  std::shared_ptr<const Symbolic> symbolic = history_.pivots;
  if (step.route == Route::plain)
    symbolic = step.method == Factorization::ldlt ? prepared().for_ldlt : prepared().symbolic;
  if (step.route == Route::tree) symbolic = first_tree(step.method);
  if (step.route == Route::matched) symbolic = matched_tree();
  if (step.route == Route::delayed)
    symbolic = delayed_tree(options_of({step.method, step.single, step.route, state_.last_tree}));
  if (step.route == Route::tree || step.route == Route::matched) state_.last_tree = symbolic;
  for (Attempt& other : state_.attempts)
    if (other.method == step.method && other.route == step.route) other.symbolic = symbolic;
}

void Factoring::remember_pivots() {
  const Attempt step = attempt();
  if (step.method == Factorization::cholesky || step.route == Route::kept || state_.deficiency) return;
  const bool chosen = step.route > Route::tree || !prepared().multipliers.empty() || step.symbolic->row_order;
  history_.pivots = step.on_tree() && chosen ? step.symbolic : nullptr;
  history_.pivots_method = step.method;
}

}  // namespace gusset::detail
