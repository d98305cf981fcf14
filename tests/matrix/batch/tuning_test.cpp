#include "matrix/batch/tuning.hpp"

#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace gusset::test {
namespace {

using detail::Scalar;
using detail::batched::Method;
using detail::batched::tuning_for;
using detail::batched::TuningTable;

const std::string first_format = R"(format = 1
architecture = "sm_80"
card = 'a "quoted" name'
[wide]
sizes = [4, 64]
widths = [4, 64]
counts = [1000, 1000000]
float = ["oo oo", "oo oo"]
double = ["oe sl", "bo ee"]
complex_float = ["oo oo", "oo oo"]
complex_double = ["oo oo", "oo oo"]
)";

/// tuning_format_1.toml, as `gusset-bench tune` of release 0.1.0 wrote it. That file must never change.
constexpr std::string_view released_table =
#include "tuning_format_1.inc"
    ;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

}  // namespace

TEST_SUITE("cpu") {
  TEST_CASE("a tuning table answers with the nearest shape, and survives being written") {
    const TuningTable read = TuningTable::parse(first_format, "");
    for (const TuningTable& table : {read, TuningTable::parse(read.text(), "")}) {
      const auto method = [&](Index m, Index k, Index n) { return table.find({"wide", {m, k, n}}, Scalar::double_); };
      CHECK(table.card == "a \"quoted\" name");
      CHECK((method(1, 1, 1) == Method::own));
      CHECK((method(4, 4, 40'000) == Method::each));
      CHECK((method(4, 64, 30'000) == Method::short_strips));
      CHECK((method(4, 63, 30'000) == Method::each));
      CHECK((table.find({"wide", {20, 20, 1}}, Scalar::float_) == Method::own));
      CHECK((method(4, 128, Index{1} << 40) == Method::long_strips));
      CHECK((method(64, 4, 1000) == Method::batched));
      CHECK(!method(129, 4, 1000));
      CHECK(!table.find({"lu", {4, 1, 1}}, Scalar::double_));
    }
  }

  TEST_CASE("a tuning table that release 0.1.0 wrote opens whole") {
    const ScratchFile file(released_table);
    setenv("GUSSET_TUNING", file.path.c_str(), 1);
    const auto table = tuning_for("sm_90");
    unsetenv("GUSSET_TUNING");
    CHECK(table->card == "NVIDIA H200");
    CHECK(table->sections.size() == 10);
    std::array<int, 5> letters{};  // in the order of Method
    for (const auto& [name, section] : table->sections)
      for (const auto& methods : section.methods)
        for (const Method method : methods) ++letters.at(std::size_t(method));
    CHECK((letters == std::array{9397, 2065, 1238, 10, 10}));
    CHECK((table->find({"cholesky", {512, 1, 1}}, Scalar::double_) == Method::each));
    CHECK((table->find({"cholesky", {512, 1, 8}}, Scalar::double_) == Method::batched));
    CHECK((table->find({"cholesky", {512, 1, 64}}, Scalar::double_) == Method::own));
    // The last count was measured with 9,000 of these, so it is the nearest.
    CHECK((table->find({"multiply", {30, 30, 18'000}}, Scalar::complex_double) == Method::batched));
    CHECK((table->find({"lu_inverse", {2, 1, 1'000'000}}, Scalar::complex_double) == Method::batched));
  }

  TEST_CASE("a damaged tuning table is refused with its cause") {
    for (const auto& [from, to, phrase] :
         std::vector<std::array<std::string, 3>>{{"format = 1", "format = 2", "format = 1"},
                                                 {"architecture", "#", "no architecture"},
                                                 {"[wide]", "[wid]", "\"wid\" is none of"},
                                                 {"[wide]", "[wide", ":4:"},
                                                 {"[4, 64]", "[64, 4]", "sizes must be a rising"},
                                                 {"oe sl", "oe sx", "double must be 2 strings"},
                                                 {"oe sl", "oe", "double must be 2 strings"},
                                                 {"complex_float", "#", "complex_float must be"}}) {
      const std::string text = replaced(first_format, from, to);
      require_error<InputError>([&] { return TuningTable::parse(text, "mine.toml"); }, {"mine.toml", phrase});
    }
  }

  TEST_CASE("Hopper has a table, an unknown card has none, and GUSSET_TUNING names another") {
    CHECK(tuning_for("sm_90")->sections.size() == 10);
    CHECK(tuning_for("sm_80")->sections.empty());
    const ScratchFile file("\xEF\xBB\xBF" + replaced(first_format, "\n", "\r\n"));
    setenv("GUSSET_TUNING", file.path.c_str(), 1);
    CHECK(tuning_for("sm_80")->sections.size() == 1);
    require_error<InputError>([] { return tuning_for("sm_90"); }, {"is for sm_80", "sm_90"});
    setenv("GUSSET_TUNING", "no-such-table.toml", 1);
    require_error<InputError>([] { return tuning_for("sm_90"); }, {"no-such-table.toml", "No such file"});
    unsetenv("GUSSET_TUNING");
  }
}

}  // namespace gusset::test
