// A program must start on a machine that has no device driver. So a driver's
// shared library is loaded only when it is asked for, and stays loaded.
#ifndef SLUICE_RUNTIME_DEVICES_LIBRARY_H_
#define SLUICE_RUNTIME_DEVICES_LIBRARY_H_

#include <dlfcn.h>

#include <initializer_list>

namespace sluice::runtime {

class Library {
 public:
  // Loads the first of these that it can.
  Library(std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (handle_ == nullptr) handle_ = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    }
    is_whole_ = handle_ != nullptr;
    dlerror();  // The program must not find this error.
  }

  template <typename Function>
  Function* Find(const char* name) {
    void* symbol = handle_ == nullptr ? nullptr : dlsym(handle_, name);
    is_whole_ &= symbol != nullptr;
    dlerror();
    return reinterpret_cast<Function*>(symbol);
  }

  // Whether it has had every function that was looked for.
  bool is_whole() const { return is_whole_; }

 private:
  void* handle_ = nullptr;
  bool is_whole_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_DEVICES_LIBRARY_H_
