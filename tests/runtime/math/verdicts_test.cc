// Stored verdicts. These claim that a routine stands in for cosh, which no
// built-in verdict does.
#include "runtime/math/verdicts.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace sluice::runtime::math {
namespace {

std::optional<LibmFunction> Named(const char* name) {
  return LibmFunction::At(
      reinterpret_cast<sluice_function>(dlsym(RTLD_DEFAULT, name)));
}

class Verdicts : public testing::Test {
 protected:
  void SetUp() override {
    const auto routines = RoutinesFor(RoutinesFor(32).empty() ? 16 : 32);
    if (routines.empty()) GTEST_SKIP() << "this CPU has no routines";
    routine_ = &routines.front();
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    setenv("XDG_CACHE_HOME", folder_.c_str(), 1);
    std::filesystem::create_directory(folder_ + "/sluice-math");
  }
  ~Verdicts() override { std::filesystem::remove_all(folder_); }

  std::string Line() const { return Named("cosh")->Verdict(*routine_).data(); }

  bool IsKnownBy(const std::string& text, const char* function = "cosh") const {
    std::ofstream(Named("cosh")->FileOfVerdicts().data()) << text;
    return Named(function)->FindRoutine(routine_->function,
                                        routine_->vector_bytes) == routine_;
  }

 private:
  std::string folder_ = testing::TempDir() + "verdicts-XXXXXX";
  const Routine* routine_ = nullptr;
};

TEST_F(Verdicts, HoldForOneFunctionOfLibm) {
  EXPECT_TRUE(IsKnownBy("sluice-math 1\n" + Line()));
  EXPECT_FALSE(IsKnownBy("sluice-math 1\n" + Line(), "sinh"));
  EXPECT_FALSE(IsKnownBy("sluice-math 1\n"));
  EXPECT_FALSE(Named("puts").has_value());
}

TEST_F(Verdicts, AreReadAfterAnEditorHasSavedThem) {
  EXPECT_TRUE(IsKnownBy("\xef\xbb\xbfsluice-math 1 \r\n" + Line() + "\r\n"));
}

TEST_F(Verdicts, CountForNothingIfDamagedOrOfAnotherVersion) {
  const std::string text = "sluice-math 1\n" + Line();
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string damaged = text;
    damaged[i] ^= 1;
    EXPECT_FALSE(IsKnownBy(damaged)) << damaged;
    EXPECT_FALSE(IsKnownBy(text.substr(0, i))) << i;
  }
  EXPECT_FALSE(IsKnownBy("sluice-math 2\n" + Line()));
  EXPECT_FALSE(IsKnownBy("sluice-math 12\n" + Line()));
}

}  // namespace
}  // namespace sluice::runtime::math
