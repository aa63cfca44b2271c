// When a call finds the panel that an earlier one has filled.
#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "runtime/include/abi.h"
#include "tests/runtime/abi/random_program.h"

namespace sluice::runtime {
namespace {

struct Product {
  const long* weights;
  long result = 0;
  int packings = 0;
};

void Multiply(const void* args, const long* /*lo*/, const long* /*hi*/) {
  Product& product = **static_cast<Product* const*>(args);
  alignas(64) long scratch = 0;
  const long key = 0;
  const auto found =
      Address(sluice_find_panel(&scratch, sizeof scratch, &key, 1));
  const unsigned long is_full = found & SLUICE_IS_FULL;
  long& panel = *reinterpret_cast<long*>(found - is_full);
  if (is_full == 0) {
    panel = product.weights[0];
    ++product.packings;
  }
  product.result = panel;
}

class Panels : public testing::Test {
 protected:
  ~Panels() override { sluice_drain(); }

  // Gives how many of the calls packed.
  int Call(int calls) {
    static sluice_op op = {SLUICE_ABI_VERSION, 1, __FILE__, "Test",
                           Multiply,           0, {},       nullptr};
    Product product = {weights_.data()};
    const Product* const args = &product;
    const std::array<sluice_span, 2> spans = {
        {{Address(args), Address(args + 1), {}, 1},
         {Address(weights_.data()), Address(&weights_.back() + 1), {}, 0}}};
    const sluice_call call = {&args, sizeof(void*), {}, 1e6, spans.data(), 2};
    sluice_extras extras = {};
    extras.size = sizeof extras;
    extras.packed_spans = 2;
    for (int i = 0; i < calls; ++i) {
      sluice_submit_with(&op, &call, &extras);
      sluice_wait(spans[0].begin, spans[0].end, 1);
      EXPECT_EQ(product.result, weights_[0]);
    }
    return product.packings;
  }

  void Change() {
    sluice_wait(Address(weights_.data()), Address(&weights_[1]), 1);
    ++weights_[0];
  }

  std::vector<long> weights_ = std::vector<long>(1 << 16, 7);
};

TEST_F(Panels, LastUntilAWriteOrADrain) {
  EXPECT_EQ(Call(100), 16);
  sluice_wait(Address(weights_.data()), Address(&weights_[1]), 0);
  EXPECT_EQ(Call(100), 0);
  Change();
  EXPECT_EQ(Call(100), 16);
  sluice_drain();
  ++weights_[0];
  EXPECT_EQ(Call(100), 16);
}

TEST_F(Panels, DoNotOutlastAQueuedOpThatWrites) {
  const auto add_one = [](const void* args, const long*, const long*) {
    ++**static_cast<long* const*>(args);
  };
  static sluice_op op = {
      SLUICE_ABI_VERSION, 1, __FILE__, "Test", add_one, 0, {}, nullptr};
  Call(100);
  const long* const first = weights_.data();
  const sluice_span span = {Address(first), Address(first + 1), {}, 1};
  const sluice_call call = {&first, sizeof(void*), {}, 1e6, &span, 1};
  sluice_extras extras = {};
  extras.size = sizeof extras;
  extras.lane = 1;
  sluice_submit_with(&op, &call, &extras);
  EXPECT_EQ(Call(100), 16);
  EXPECT_EQ(weights_[0], 8);
}

TEST_F(Panels, AreNotMadeAgainWhereTheyDidNotPay) {
  EXPECT_EQ(Call(20), 16);
  Change();
  EXPECT_EQ(Call(20), 20);
}

TEST_F(Panels, DoNotKeepABusyThreadWaiting) {
  Call(20);
  ASSERT_TRUE(sluice_pending());
  for (int i = 0; i < 5000; ++i) sluice_wait(8, 16, 0);
  EXPECT_FALSE(sluice_pending());
}

}  // namespace
}  // namespace sluice::runtime
