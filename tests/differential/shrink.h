// Makes a failing C or C++ program small.
#ifndef SLUICE_TESTS_DIFFERENTIAL_SHRINK_H_
#define SLUICE_TESTS_DIFFERENTIAL_SHRINK_H_

#include <functional>
#include <string>

namespace sluice::differential {

// Removes statements and definitions, at any depth of braces, for as long as
// `still_fails` holds of what is left. Strings and comments must hold no
// bracket or semicolon.
std::string Shrink(std::string text,
                   const std::function<bool(const std::string&)>& still_fails);

}  // namespace sluice::differential

#endif  // SLUICE_TESTS_DIFFERENTIAL_SHRINK_H_
