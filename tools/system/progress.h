// While one of these lives, a terminal shows what is being done and for how
// long. Short work shows nothing, nor does a pipe or a job in the background.
#ifndef SLUICE_TOOLS_SYSTEM_PROGRESS_H_
#define SLUICE_TOOLS_SYSTEM_PROGRESS_H_

#include <string>
#include <thread>

namespace sluice::tools {

class Progress {
 public:
  explicit Progress(std::string work);

 private:
  std::jthread thread_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_SYSTEM_PROGRESS_H_
