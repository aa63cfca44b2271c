#include "runtime/base/other_threads.h"

#include <gtest/gtest.h>

#include <thread>

#include "runtime/base/driver_name.h"

namespace sluice::runtime {
namespace {

bool AreAllKnown() {
  return AllOtherThreads([](std::string_view, bool) { return true; });
}

// A thread that has just been joined may still be listed, and then not be read.
bool AreAllKnownSoon() {
  for (int tries = 0; tries < 1000; ++tries) {
    if (AreAllKnown()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

// Rank 0 would take it for a sign that the program has ended, and exit with 0.
TEST(OtherThreads, AProgramThreadThatWorksForADriverIsNotTakenForTheDrivers) {
  {
    const DriverName name;
    std::thread([] { EXPECT_FALSE(AreAllKnown()); }).join();
    EXPECT_TRUE(AreAllKnownSoon());
  }
  std::thread([] { EXPECT_TRUE(AreAllKnownSoon()); }).join();
}

TEST(OtherThreads, ANameThatIsBorrowedOnlyDuringTheLookCountsToo) {
  std::thread([] {
    EXPECT_FALSE(AllOtherThreads([](std::string_view, bool) {
      const BorrowedName passing;
      return true;
    }));
  }).join();
}

TEST(OtherThreads, AWorkerThatWorksForADriverIsStillKnown) {
  std::thread([] {
    prctl(PR_SET_NAME, "sluice-worker");
    const DriverName name;
    std::thread([] { EXPECT_TRUE(AreAllKnownSoon()); }).join();
  }).join();
}

}  // namespace
}  // namespace sluice::runtime
