// While one of these lives, a terminal shows what is being done and for how
// long. Short work shows nothing, nor does a pipe or a job in the background.
#ifndef SLUICE_TOOLS_SYSTEM_PROGRESS_H_
#define SLUICE_TOOLS_SYSTEM_PROGRESS_H_

#include <condition_variable>
#include <string>
#include <thread>

namespace sluice::tools {

class Progress {
 public:
  explicit Progress(std::string work);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

 private:
  void Show();

  const std::string work_;
  bool is_done_ = false;
  std::condition_variable done_;
  std::thread shower_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_SYSTEM_PROGRESS_H_
