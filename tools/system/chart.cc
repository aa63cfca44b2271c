#include "tools/system/chart.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace sluice::tools {
namespace {

constexpr double kLeft = 64;
constexpr double kRight = 560;
constexpr double kTop = 44;
constexpr double kBottom = 340;
// Okabe and Ito's colours, which colour-blind readers can tell apart.
constexpr std::array kColours = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                 "#56b4e9", "#d55e00", "#000000"};

// Round numbers that span the values. A logarithmic axis counts in decades.
struct Axis {
  Axis(std::vector<double> values, bool logarithmic) {
    if (values.empty()) values = {0};
    const auto [least, most] = std::ranges::minmax(values);
    if (!logarithmic && most > 0) {
      step = std::pow(10, std::floor(std::log10(most / 8)));
      for (const double factor : {2.0, 2.5, 2.0}) {
        if (most / step > 10) step *= factor;
      }
    }
    first = logarithmic ? std::floor(least) : 0;
    steps =
        std::max(static_cast<int>(std::ceil((most - first) / step - 1e-9)), 1);
  }

  double At(int tick) const { return first + tick * step; }
  double Place(double value, double from, double to) const {
    return from + (to - from) * (value - first) / (steps * step);
  }

  double first = 0;
  double step = 1;
  int steps = 1;
};

}  // namespace

std::string SvgText(double x, double y, const char* anchor,
                    const std::string& text, const char* more) {
  return absl::StrFormat(
      "<text x='%.1f' y='%.1f' text-anchor='%s'%s>%s</text>\n", x, y, anchor,
      more, EscapeXml(text));
}

std::string SvgLine(double x1, double y1, double x2, double y2,
                    const char* colour, int width) {
  return absl::StrFormat(
      "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='%d'/>\n", x1,
      y1, x2, y2, colour, width);
}

std::string SvgDocument(int width, int height, const std::string& title,
                        const std::string& elements) {
  return absl::StrFormat(
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %1$d %2$d' "
      "width='%1$d' role='img' font-family='sans-serif' "
      "font-size='12'>\n<title>%3$s</title>\n<rect width='%1$d' height='%2$d' "
      "fill='#fff'/>\n%4$s</svg>\n",
      width, height, EscapeXml(title), elements);
}

std::string EscapeXml(const std::string& text) {
  return absl::StrReplaceAll(text,
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

std::string ToSvg(const Chart& chart) {
  std::vector<Chart::Line> lines = chart.lines;
  std::vector<double> xs;
  std::vector<double> ys;
  for (Chart::Line& line : lines) {
    if (chart.logarithmic)
      std::erase_if(line.points, [](const auto& at) { return at.second <= 0; });
    for (auto& [x, y] : line.points) {
      if (chart.logarithmic) y = std::log10(y);
      xs.push_back(x);
      ys.push_back(y);
    }
  }
  const Axis across(xs, false);
  const Axis up(ys, chart.logarithmic);
  std::string svg = absl::StrCat(
      SvgText(kLeft, 18, "start", chart.title, " font-weight='bold'"),
      SvgText(kLeft, kTop - 8, "start", chart.y_label),
      SvgText((kLeft + kRight) / 2, kBottom + 36, "middle", chart.x_label));
  for (int tick = 0; tick <= across.steps; ++tick) {
    const double x = across.Place(across.At(tick), kLeft, kRight);
    svg += SvgLine(x, kTop, x, kBottom) +
           SvgText(x, kBottom + 16, "middle", absl::StrCat(across.At(tick)));
  }
  for (int tick = 0; tick <= up.steps; ++tick) {
    const double y = up.Place(up.At(tick), kBottom, kTop);
    const double value =
        chart.logarithmic ? std::pow(10, up.At(tick)) : up.At(tick);
    svg += SvgLine(kLeft, y, kRight, y) +
           SvgText(kLeft - 6, y + 4, "end", absl::StrCat(value));
  }
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const char* colour = kColours[i % kColours.size()];
    std::string path;
    for (const auto& [x, y] : lines[i].points) {
      const double left = across.Place(x, kLeft, kRight);
      const double top = up.Place(y, kBottom, kTop);
      absl::StrAppendFormat(&path, "%.1f,%.1f ", left, top);
      absl::StrAppendFormat(&svg,
                            "<circle cx='%.1f' cy='%.1f' r='2' fill='%s'/>",
                            left, top, colour);
    }
    const double y = kTop + 8 + 20.0 * i;
    absl::StrAppend(&svg, "<polyline fill='none' stroke-width='2' stroke='",
                    colour, "' points='", path, "'/>\n",
                    SvgLine(kRight + 14, y, kRight + 34, y, colour, 3),
                    SvgText(kRight + 40, y + 4, "start", lines[i].name));
  }
  return SvgDocument(690, 385, chart.title, svg);
}

}  // namespace sluice::tools
