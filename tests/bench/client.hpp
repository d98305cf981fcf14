// A host that calls Gusset through its C interface, with whole compressed rows.
#pragma once

#include <complex>

#include <fmt/format.h>

#include <gusset/gusset.h>

#include "models.hpp"

namespace bench {

class Client {
 public:
  Client(const char* backend, const char* precision, Index n, bool complex = false) {
    gusset_matrix* made = nullptr;
    check((complex ? gusset_create_complex : gusset_create)(&made, int(n), 0));
    matrix_.reset(made);
    set_option("backend", backend);
    if (precision != nullptr) set_option("precision", precision);
  }

  void set_option(const char* key, const char* value) const { check(gusset_set_option(matrix_.get(), key, value)); }

  using Complex = std::complex<double>;

  void set(const Sparse& places, const double* values) const {
    check(gusset_set_compressed(matrix_.get(), GUSSET_BY_ROWS, places.offsets.data(), places.columns.data(), values));
  }
  void set(const Sparse& places, const Complex* values) const {
    check(gusset_set_compressed_complex(matrix_.get(), GUSSET_BY_ROWS, places.offsets.data(), places.columns.data(),
                                        values));
  }
  void solve(double* x, const double* b, int columns = 1) const { check(gusset_solve(matrix_.get(), columns, x, b)); }
  void solve(Complex* x, const Complex* b) const { check(gusset_solve_complex(matrix_.get(), 1, x, b)); }

  double number(const char* key) const {
    double value = 0;
    check(gusset_report_number(matrix_.get(), key, &value));
    return value;
  }

  std::string path() const {
    const auto text = [&](const char* key) {
      const char* value = nullptr;
      check(gusset_report_text(matrix_.get(), key, &value));
      return std::string(value);
    };
    return fmt::format("{} {} {}, {} steps; order {:.1f}, prepare {:.1f}, factor {:.1f}, solve {:.1f}", text("storage"),
                       text("ordering"), text("precision"), number("iterations"), 1e3 * number("seconds.order"),
                       1e3 * number("seconds.prepare"), 1e3 * number("seconds.factor"), 1e3 * number("seconds.solve"));
  }

 private:
  static void check(int status) {
    if (status != GUSSET_OK) throw std::runtime_error(gusset_last_error());
  }

  std::unique_ptr<gusset_matrix, decltype(&gusset_destroy)> matrix_{nullptr, gusset_destroy};
};

}  // namespace bench
