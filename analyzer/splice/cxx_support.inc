// Support for the text that is spliced into C++, in any dialect. That text is
// compiled for every instantiation of a template, so these take any type.

#if __cplusplus >= 201103L
#define SLUICE_CONSTEXPR constexpr
#else
#define SLUICE_CONSTEXPR inline
#endif

namespace {

template <class sluice_To, class sluice_From>
inline __attribute__((__always_inline__)) void sluice_set(
    sluice_To& sluice_to, const sluice_From& sluice_from) {
  __builtin_memcpy((void*)__builtin_addressof(sluice_to),
                   (const void*)__builtin_addressof(sluice_from),
                   sizeof(sluice_To) == sizeof(sluice_From) ? sizeof(sluice_To) : 0);
}

template <class sluice_To, class sluice_From>
inline __attribute__((__always_inline__)) sluice_To sluice_as(
    const sluice_From& sluice_from) {
  sluice_To sluice_to = sluice_To();
  sluice_set(sluice_to, sluice_from);
  return sluice_to;
}

// A variable's bytes, to and from a speculative loop's cell.
template <class sluice_T>
inline __attribute__((__always_inline__)) long sluice_pack(const sluice_T& sluice_from) {
  long sluice_cell = 0;
  __builtin_memcpy(&sluice_cell, (const void*)__builtin_addressof(sluice_from),
                   sizeof(sluice_T) <= sizeof(long) ? sizeof(sluice_T) : 0);
  return sluice_cell;
}

template <class sluice_T>
inline __attribute__((__always_inline__)) void sluice_unpack(sluice_T& sluice_to,
                                                             long sluice_cell) {
  __builtin_memcpy((void*)__builtin_addressof(sluice_to), &sluice_cell,
                   sizeof(sluice_T) <= sizeof(long) ? sizeof(sluice_T) : 0);
}

#if __cplusplus >= 201103L
// The ends of what a range-based loop goes through.
template <class sluice_T>
inline __attribute__((__always_inline__)) auto sluice_first(sluice_T& sluice_range)
    -> decltype(sluice_range.begin()) {
  return sluice_range.begin();
}
template <class sluice_T>
inline __attribute__((__always_inline__)) auto sluice_last(sluice_T& sluice_range)
    -> decltype(sluice_range.end()) {
  return sluice_range.end();
}
template <class sluice_T, unsigned long sluice_size>
inline sluice_T* sluice_first(sluice_T (&sluice_range)[sluice_size]) {
  return sluice_range;
}
template <class sluice_T, unsigned long sluice_size>
inline sluice_T* sluice_last(sluice_T (&sluice_range)[sluice_size]) {
  return sluice_range + sluice_size;
}
#endif

// The number by which the analyzer knows a type. It is 0 until a sluice_name
// for the type has been initialised, which happens before main.
template <class sluice_T>
struct sluice_type {
  static int sluice_id;
};
template <class sluice_T>
int sluice_type<sluice_T>::sluice_id;
template <class sluice_T>
struct sluice_type<const sluice_T> : sluice_type<sluice_T> {};
template <class sluice_T>
struct sluice_type<sluice_T&> : sluice_type<sluice_T> {};

template <class sluice_T, int sluice_number>
struct sluice_name {
  static int sluice_done;
};
template <class sluice_T, int sluice_number>
int sluice_name<sluice_T, sluice_number>::sluice_done =
    sluice_type<sluice_T>::sluice_id = sluice_number;

// Numbers a lambda's type, which has no name.
template <int sluice_number, class sluice_T>
SLUICE_CONSTEXPR sluice_T sluice_mark(sluice_T sluice_lambda) {
  return (void)&sluice_name<sluice_T, sluice_number>::sluice_done, sluice_lambda;
}

}  // namespace
