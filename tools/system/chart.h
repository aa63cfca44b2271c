// Draws charts as SVG.
#ifndef SLUICE_TOOLS_SYSTEM_CHART_H_
#define SLUICE_TOOLS_SYSTEM_CHART_H_

#include <string>
#include <utility>
#include <vector>

namespace sluice::tools {

struct Chart {
  struct Line {
    std::string name;
    std::vector<std::pair<double, double>> points{};
  };

  std::string title;
  std::string x_label;
  std::string y_label;
  bool logarithmic = false;  // In y, where values of 0 are left out.
  std::vector<Line> lines{};
};

std::string ToSvg(const Chart& chart);

// The parts that a chart of another kind is made of. `anchor` is start, middle
// or end, and `more` holds further attributes.
std::string SvgText(double x, double y, const char* anchor,
                    const std::string& text, const char* more = "");
std::string SvgLine(double x1, double y1, double x2, double y2,
                    const char* colour = "#ddd", int width = 1);
std::string SvgDocument(int width, int height, const std::string& title,
                        const std::string& elements);

std::string EscapeXml(const std::string& text);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_SYSTEM_CHART_H_
