// The oldest dialect, in which the spliced text must compile too.
#include <algorithm>
#include <cstdio>
#include <vector>

struct Scale {
  explicit Scale(float factor) : factor(factor) {}
  float operator()(float v) const { return v * factor; }
  float factor;
};

template <class T>
void Ramp(std::vector<T>& v) {
  for (register int i = 0; i < (int)v.size(); i++) v[i] = T(i) / 7;  // expect: guarded, tasks
}

int main() {
  std::vector<float> x(300);
  std::vector<double> y(300);
  Ramp(x);
  Ramp(y);
  const Scale scale(0.3f);
  for (std::vector<float>::iterator at = x.begin(); at != x.end(); ++at) *at = scale(*at);  // expect: guarded, tasks
  std::transform(x.begin(), x.end(), x.begin(), scale);  // expect: guarded, tasks
  std::printf("%.9g %.17g\n", x[299], y[298]);
}
