// Subscripts are safe by construction: counters stay below 80, and a subscript
// has at most four terms of a counter times a size or a stride.
#include "tests/differential/generator.h"

#include <algorithm>
#include <array>
#include <functional>
#include <random>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "tests/differential/text.h"

namespace sluice::differential {
namespace {

struct Counter {
  Text name;
  Text bound;
};
using Counters = std::vector<Counter>;

// Writes one function. In its text, @ stands for the type that it computes in.
class FunctionWriter {
 public:
  explicit FunctionWriter(int seed)
      : seed_(std::to_string(seed)),
        random_(seed),
        type_(Pick({"f32", "f32", "f32", "f64", "u32"})),
        is_forward_(Chance(60)),
        oddness_(Chance(40) ? 3 : 20),
        rows_(Chance(25) ? 70 : 0) {
    types_.fill(type_);
    if (!Chance(30)) return;
    const Text other =
        type_ == "u32" ? "i8"
                       : Pick({"i8", "u32", type_ == "f32" ? "f64" : "f32"});
    types_[2] = other;
    if (Chance(70)) types_[3] = other;
  }

  Text Definition() {
    Text body;
    for (int parts = 1 + Below(3); parts > 0; --parts) {
      body += Chance(15)   ? Neighbours()
              : Chance(20) ? Samples()
              : Chance(20) ? Window()
              : Chance(40) ? Product()
                           : Nest(1 + Below(3));
      if (Chance(50)) body += HostStatement();
    }
    if (Chance(15)) body = "for (int r = 0; r < 2; r++) {\n" + body + "}\n";
    const Text text = Fill(
        "static void work_$0($1) {\nint i0 = 3, i1 = 4, i2 = 5, hits = 6, few "
        "= 3;\n"
        "@ x = 1, y = 2;\n"
        "NODE_TYPES\nView_@ view = {a, s};\n$2$3}\n"
        "void case_$0($1) {\nwork_$0(a, b, c, d, n, m, k, s, t, p, ix, q);\n"
        "$4}\n\n",
        {seed_,
         Fill("$0 *a, $1 *b, $2 *c, $3 *d, int n, int m, int k, int s, int t, "
              "Config *p, int *ix, int *q",
              {types_.begin(), types_.end()}),
         body,
         Pick({"", "", "total += i0 + 3 * i1 + 9 * i2;\n", "total += i0;\n",
               "total += x + y;\n", "total += y + hits;\n",
               "total += y + hits;\n"}),
         Pick({"", "total += a[m];\n", "c[1] = 3;\nb[n] = 2;\n",
               "axpy_@(b, a, 2, n * m);\n"})});
    return absl::StrReplaceAll(text, {{"@", type_}});
  }

  Text Call() const {
    return Fill("RUN($0, $1, $2)\n",
                {seed_, is_forward_ ? "0" : "1", absl::StrJoin(types_, ", ")});
  }

 private:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }
  bool Chance(int percent) { return Below(100) < percent; }
  bool Odd() { return Chance(oddness_); }
  Text Pick(const Texts& choices) { return choices[Below(choices.size())]; }
  Text Fresh(const Text& stem) { return stem + std::to_string(names_++); }

  void Shuffle(Counters& counters) {
    for (size_t i = counters.size(); i > 1; --i) {
      std::swap(counters[i - 1], counters[Below(i)]);
    }
  }

  Text AnyCounter() {
    return open_.empty() ? Pick({"n", "m", "0", "1"})
                         : open_[Below(open_.size())].name;
  }

  Text Bound(int level) {
    if (Odd())
      return Pick({"n", "m", "k", "4", "16", "33", "size", "ix[3]", "few"});
    const std::array<Texts, 3> usual = {
        {{"n", "n", "p->n"}, {"m", "m", "p->m"}, {"k", "k", "size"}}};
    return Pick(usual.at(level % 3));
  }

  // A loop whose counter stays in [0, 80). Only a `for` may hold `continue`.
  Text Loop(const Counter& counter, const std::function<Text()>& body) {
    const bool is_outside = counter.name[0] == 'i';
    Text head = "for ($2$0 = 0; $0 < $1; $0++) {\n";
    Text tail = "}\n";
    Text type = is_outside ? "" : "int ";
    if (!open_.empty() && Odd()) {
      head = Pick({"for ($2$0 = 0; $0 <= $3; $0++) {\n",
                   "for ($2$0 = $3; $0 < $1; $0++) {\n",
                   "for ($2$0 = $3 + 1; $0 < $1; $0++) {\n",
                   "for ($2$0 = 0; $0 < $1 - (int)$3; $0++) {\n",
                   "for ($2$0 = $3; $0 < MIN($3 + 4, $1); $0++) {\n",
                   "for ($2$0 = MAX((int)$3 - 2, 0); $0 < $1; $0++) {\n",
                   "for ($2$0 = 0; $0 < $1 && $0 < $3; $0++) {\n",
                   "for ($2$0 = ix[$3]; $0 < ix[$3 + 1]; $0++) {\n",
                   "for ($2$0 = 0; $0 < NODES(a)[$3].count; $0++) {\n",
                   ("for ($2$0 = 0; $0 < NODES(b)[$3].end - NODES(b)[$3].row; "
                    "$0++) {\n")});
    } else if (Odd()) {
      head = Pick({"for ($2$0 = $1 - 1; $0 >= 0; $0--) {\n",
                   "for ($2$0 = $1; $0-- > 0;) {\n",
                   "for ($2$0 = $1; $0 > 0; $0 -= 3) {\n",
                   "for ($2$0 = 1; $0 < $1 - 1; ++$0) {\n",
                   "for ($2$0 = 0; $0 < $1; $0 += 4) {\n",
                   "for ($2$0 = 0; $0 < $1; $0 += k % 4 + 1) {\n",
                   "for ($2$0 = $1 - 1; $0 >= 0; $0 -= m % 3 + 1) {\n",
                   "for ($2$0 = 0; $0 < $1; $0 += few) {\n",
                   "for ($2$0 = 0; $0 + 2 <= $1; $0 += 2) {\n",
                   "for ($2$0 = 0; $0 != m; $0++) {\n",
                   "for ($2$0 = 0; $0 < $1 / 2; $0++) {\n",
                   "for ($2$0 = 0; $0 < MIN($1, k); $0++) {\n"});
    } else if (Odd()) {
      head = "{\n$2$0 = 0;\n" + Pick({"while ($0 < $1) {\n", "do {\n"});
      tail = head.ends_with("do {\n") ? "} while (++$0 < $1);\n}\n"
                                      : "$0++;\n}\n}\n";
    } else if (!is_outside && Chance(25)) {
      type = is_forward_ ? Pick({"unsigned ", "size_t ", "unsigned char "})
                         : Pick({"long ", "short ", "signed char "});
    }
    const Texts parts = {counter.name, counter.bound, type, AnyCounter()};
    const bool was_in_for = std::exchange(in_for_, tail == "}\n");
    open_.push_back(counter);
    const Text inside = body();
    open_.pop_back();
    in_for_ = was_in_for;
    return Fill(head, parts) + inside + Fill(tail, parts);
  }

  Counter NewCounter(int level) {
    const bool is_outside = open_.size() < 3 && Chance(25);
    return {is_outside ? "i" + std::to_string(open_.size()) : Fresh("j"),
            Bound(level)};
  }

  Text Twist(const Text& counter) {
    if (!Odd()) return counter;
    if (!is_forward_ && Chance(40)) {
      return Fill(Pick({"($0 - 1)", "(n - 1 - $0)", "(-$0)", "(($0 - 5) / 3)",
                        "(($0 - 5) % 4)", "(signed char)($0 + 100) / 2"}),
                  {counter});
    }
    return Fill(Pick({"($0 + 1)", "($0 / 2)", "($0 % 5)", "($0 & 7)", "ix[$0]",
                      "($0 % (m + 1))", "($0 / (k + 1))", "($0 >> 1)",
                      "MIN($0, m)", "($0 ^ 1)", "(int)(($0 - 1u) % 64)",
                      "((unsigned char)($0 + 250) / 4)"}),
                {counter});
  }

  Text Subscript(const Counters& counters) {
    if (counters.empty()) return Pick({"0", "1", "m"});
    Text text = Twist(counters.back().name);
    if (counters.size() == 1 && Odd()) {
      text = Fill(Pick({"$0 * s", "2 * $0", "$0 / 4 * t + $0 % 4",
                        "$0 % (m + 1) * s + $0 / (m + 1)"}),
                  {text});
    }
    if (counters.size() > 1) {
      const Text& row = counters.back().bound;
      text = Cat(
          {Twist(counters[counters.size() - 2].name), " * ",
           Pick({row, row, row, "s", "t", "p->s", "66", "(" + row + " + 1)"}),
           " + ", text});
    }
    if (counters.size() > 2) {
      text +=
          Cat({" + ", counters[0].name, Pick({" * t", "", " % 2 * n * m"})});
    }
    return Odd() ? text + Pick({" + 1", " + k", " + s", " + n * m"}) : text;
  }

  Text InRows(const Text& array, const Counters& counters) {
    const Text row = Twist(counters[counters.size() - 2].name);
    return Fill(counters.size() > 2 ? "PLANES($0)[$3][$1][$2]"
                : Odd()             ? "NODES($0)[$1].row[$2]"
                                    : "ROWS($0)[$1][$2]",
                {array, row, Twist(counters.back().name), counters[0].name});
  }

  Text Element(const Text& array, const Counters& counters) {
    if (counters.size() > 1 && Chance(rows_)) return InRows(array, counters);
    if (array == "a" && counters.size() == 2 && Odd()) {
      return Fill(Pick({"(*at_@(view, $0, $1))", "table_@[$0][$1]",
                        "((@(*)[80])a)[$0][$1]", "((@(*)[m + 80])a)[$0][$1]"}),
                  {counters[0].name, counters[1].name});
    }
    const bool is_field = array <= "b" && Odd();
    return Cat({is_field ? "((@ *)p->" + array + ")" : array, "[",
                Subscript(counters), "]"});
  }

  Counters SomeCounters() {
    Counters counters = open_;
    if (Chance(30)) Shuffle(counters);
    while (counters.size() > 2 || (!counters.empty() && Chance(20))) {
      counters.erase(counters.begin() + Below(counters.size()));
    }
    return counters;
  }

  Text Value(int depth) {
    if (depth == 0) {
      if (!scalars_.empty() && Chance(30)) return Pick(scalars_);
      if (Chance(15)) return "(@)" + Pick({"3", "0.37", "x", AnyCounter()});
      const Text array = Odd() ? Pick({"a", "b"}) : Pick({"c", "d"});
      return "(@)" + Element(array, SomeCounters());
    }
    Texts forms = {"($0 + $1)", "($0 * $1)", "($0 - $1)", "$0"};
    if (Chance(30)) forms = {"clamp_@($0)", "($0 > $1 ? $0 : 0)", "($0 / 3)"};
    if (type_ != "u32" && Chance(15)) {
      forms = {"(@)sqrt(fabs($0))", "(@)tanhf($0)",  "(-$0)",
               "($0 / $1)",         "fmin_@($0, 1)", "fmax_@(0, $0)"};
    }
    return Fill(Pick(forms), {Value(depth - 1), Value(Below(depth))});
  }

  Text Condition() {
    return Fill(
        Pick({"$0 % 3 == 1", "$0 < $1", "$0 == $1", "$0 > 4 && $0 < m",
              "$2 > 0", "$2 > 0", "ix[$0] < 20", "k > 8", "$0 != 0",
              "!($0 >= k || $1 < 2)", "$0 + $1 >= 2 && $0 + $1 - 2 < m"}),
        {AnyCounter(), AnyCounter(), Value(0)});
  }

  Text Store() {
    const Text target =
        Element(Pick({"a", "a", "b"}), Odd() ? SomeCounters() : Innermost());
    return Fill(
        Pick({"$0 = $1;\n", "$0 += $1;\n", "$0 = $0 / 2 - $1;\n",
              Chance(30) ? "{\nassert((double)$1 != 1e300);\n$0 = $1;\n}\n"
                         : "$0 = $1;\n"}),
        {target, Value(Below(3))});
  }

  Counters Innermost() const {
    return {open_.end() - std::min<int>(open_.size(), 3), open_.end()};
  }

  // Effects that a loop's guard, or its analysis, has to notice.
  Text Hazard() {
    return Fill(
        Pick({"x = $1;\n", "y += $1;\n", "*q = $0 % 32;\n", "p->m = $0 % 32;\n",
              "ix[$0] = (ix[$0] + 7) % 64;\n", "p->a = b + $0;\n",
              "if ($2) break;\n", "total += $1;\n", "view.data = b;\n",
              in_for_ ? "if ($2) continue;\n" : "", "if ($2) y = $1;\n",
              "NODES(a)[$0].value = $1;\n", "NODES(a)[$0].count = $0 % 32;\n",
              "ROWS(a)[$0] = ROWS(b)[1];\n"}),
        {AnyCounter(), Value(1), Condition()});
  }

  Text Accumulation() {
    return Fill(
        Pick({"y += $0;\n", "y += (@)tanhf($0);\n", "if ($1) y -= $0 / 3;\n",
              "if ($0 > y) y = $0;\n", "y = $0 < y ? $0 : y;\n",
              "y = y > $0 ? y : $0;\n", "if ($0 < y) y = $0, hits = $2;\n",
              "if ($1) hits++;\n", "hits ^= ix[$2];\n", "hits -= $0 > 0;\n",
              "hits = MAX(hits, ix[$2]);\n", "total += $0 / 3;\n",
              "hits = (hits * 5 + 1) % 64;\na[$2] = hits * $0 / 7;\n"}),
        {Value(1), Condition(), AnyCounter()});
  }

  // A loop whose iterations pass values through a buffer.
  Text Samples() {
    const Counter sample = NewCounter(0);
    const Text buffer = Pick({"b", "b", "(b + k)", "table_@[3]", "own"});
    const Text width = Pick({"m", "m", "m", "p->m", "16", "k"});
    const auto over_buffer = [&](const std::function<Text(const Text&)>& body) {
      const Counter counter = {Fresh("j"), Odd() ? Bound(1) : width};
      return Loop(counter, [&] {
        const Text place =
            Cat({buffer, "[",
                 Odd() ? Pick({"0", "m", counter.name + " + 1"}) : counter.name,
                 "]"});
        return body(place);
      });
    };
    const auto fill = [&](const Text& place) {
      const Text first =
          Fill(Pick({"$0 = $1;\n", "$0 = $1;\n", "$0 = $1;\n",
                     "if ($2) $0 = $1;\nelse $0 = 0;\n", "if ($2) $0 = $1;\n"}),
               {place, Value(1), Condition()});
      return Chance(50)
                 ? first
                 : first + Loop({Fresh("j"), Bound(2)}, [&] {
                     return Cat(
                         {place, " += (@)",
                          Element("c", {open_[0], open_.back()}), " * (@)",
                          Element("d", {open_[open_.size() - 2], open_.back()}),
                          ";\n"});
                   });
    };
    const auto use = [&](const Text& place) {
      scalars_.push_back(place);
      Text text = Chance(30)
                      ? Accumulation()
                      : Fill("$0 += $1 * $2;\n",
                             {Element("a", SomeCounters()), place, Value(0)});
      if (Chance(30)) text += Cat({place, " = ", Value(1), ";\n"});
      scalars_.pop_back();
      return text;
    };
    return Loop(sample, [&] {
      const size_t scalars = scalars_.size();
      Text text = buffer == "own" ? "@ own[82] = {0};\n" : "";
      if (Chance(20))
        text += Fill("memset($0, 0, $1 * sizeof(@));\n", {buffer, width});
      text += over_buffer(fill);
      for (int left = 1 + Below(3); left > 0; --left) {
        text += Chance(25)   ? Scalar(1)
                : Chance(25) ? Accumulation()
                             : over_buffer(use);
      }
      scalars_.resize(scalars);
      return text;
    });
  }

  // Statements that handle a whole row.
  Text Row() {
    const Text row = Cat({AnyCounter(), " * ", Pick({"m", "m", "s"})});
    return Fill(
        Pick(
            {"memset(a + $0, 0, m * sizeof *a);\n",
             "memmove(a + $0, b + $0, m * sizeof *a);\n",
             "axpy_@(a + $0, b, $1, m);\n", "a[$2] = dot_@(b + $0, b, m);\n",
             "a[$2] = sum_@(b + $0, m);\n",
             "for (@ *w = a + $0, *e = w + m; w < e; w++) *w += $1;\n",
             "{ @ *w = a + $0; for (int z = m; z; z--) *w++ = $1; }\n",
             "{ @ u, v = 1; split_@($1, &u, &v); a[$2] = u * v; }\n",
             "split_@($1, &a[$2], b + $2);\n",
             ("{ @ u[4] = {1}; for (int z = 0; z < 4; z++) u[z] += c[$0 + z] > "
              "0;\na[$2] = u[0] - u[3] * u[$2 & 3]; }\n"),
             ("{ @ u[m + 1]; for (int z = 0; z <= m; z++) u[z] = $1 + z;\n"
              "for (int z = 0; z < m; z++) a[$0 + z] = u[m - z]; }\n"),
             "{ @ u[66]; memcpy(u, b + $0, sizeof u); a[$2] = u[m]; }\n"}),
        {row, Value(0), AnyCounter()});
  }

  Text Block(int depth) {
    const size_t scalars = scalars_.size();
    Text text;
    int loop_at = depth > 0 ? Below(2) * Below(3) : -1;
    for (int left = std::max(loop_at + 1, 1 + Below(2) * Below(3)); left > 0;
         --left) {
      if (loop_at-- == 0 || (depth > 0 && Chance(20))) {
        text += Nest(depth);
      } else if (Odd()) {
        text += Hazard();
      } else if (Chance(8)) {
        text += Accumulation();
      } else if (open_.size() < 3 && Chance(15)) {
        text += Row();
      } else if (Chance(15)) {
        text += Cat({"if (", Condition(), ") ", Store(),
                     Chance(40) ? "else " + Store() : ""});
      } else if (left > 1 && Chance(40)) {
        text += Scalar(depth);
      } else {
        text += Store();
      }
    }
    scalars_.resize(scalars);
    return text;
  }

  Text Scalar(int depth) {
    const Text name = Fresh("v");
    Text text = Cat({"@ ", name, " = ", Value(1), ";\n"});
    if (depth > 0) {
      text += Loop(NewCounter(1),
                   [&] { return Cat({name, " += ", Value(1), ";\n"}); });
    }
    scalars_.push_back(name);
    return text;
  }

  Text Nest(int depth) {
    return Loop(NewCounter(static_cast<int>(open_.size())),
                [&] { return Block(depth - 1); });
  }

  Text Loops(const Counters& counters, const std::function<Text()>& body) {
    if (counters.empty()) return body();
    return Loop(counters.front(), [&] {
      return Loops({counters.begin() + 1, counters.end()}, body);
    });
  }

  // What may stand ahead of a statement that adds a term.
  Text Test(const Text& left, const Text& right, const Counter& output,
            const Counter& sum) {
    return Fill(
        Pick({"if ($0 > 0) ", "if ($0 < $1) ", "if ($2 != $3) ",
              "if (!($3 == $2)) ", "if ($3 <= $2) ",
              "if ($0 > 0 && $1 / $0 < 2) ", "if ($1 > 0 || w / 3 < $0) ",
              "if ($0 < $1) w += $0 / 3; else if (k > 8) "}),
        {left, right, output.name, sum.name});
  }

  // A sum of products, in any loop order.
  Text Product() {
    const Counter sum = {Fresh("j"), Bound(2)};
    Counters outputs = {{Fresh("j"), Bound(0)}};
    if (Chance(75)) outputs.push_back({Fresh("j"), Bound(1)});
    const auto operand = [&](const Text& array, Counters counters) {
      if (Chance(50)) Shuffle(counters);
      return (type_ == "u32" || Chance(30) ? "(@)" : "") +
             Element(array, counters);
    };
    const Text left = operand("c", {outputs.front(), sum});
    const Text right = operand(
        "d", outputs.size() > 1 ? Counters{outputs[1], sum} : Counters{sum});
    const Text own = Cat({"(@)c[3 * ", outputs.back().name, "]"});
    const auto term = [&] {
      return Fill(
          Chance(50)
              ? "$0 * $1"
              : Pick({"$1 * $0 * x", "($0 - $1) * ($0 - $1)", "$0",
                      "$0 * $1 + $1", "clamp_@($0) * $1", "($0 > $1 ? $0 : $1)",
                      "($0 < 0 ? -$0 : $0) * $1", "(k > 8 ? $0 * $1 : $0)",
                      "($0 == $1)", "sqrt_@($0 * $1)", "fmax_@($0, 1) * $1",
                      "($0 - $2) * $1", "$2 * $1",
                      "($0 > 0 ? $1 / $0 : $1 * 3)", "cut_@($0) * $1"}),
          {left, right, own});
    };
    if (Chance(30)) Shuffle(outputs);
    const Text first = Element("a", outputs);
    const Text second = Element("b", outputs);
    if (Chance(50)) {
      Counters order = outputs;
      order.push_back(sum);
      Shuffle(order);
      return Loops(order, [&] {
        return Cat({Odd() ? "if (" + left + " > 0) " : "", first,
                    Pick({" += ", " += ", " -= "}), term(), ";\n",
                    Chance(25) ? Cat({second, " += ", term(), ";\n"}) : ""});
      });
    }
    Shuffle(outputs);
    const Text total = Chance(25) ? first : "u";
    const bool has_second = Chance(30);
    const Text sums = Cat({type_ == "f32" && Chance(20) ? "f64" : "@",
                           " u = ", Odd() ? "x" : "0", ", w = 1;\n"});
    const bool clears_after = total == "u" && Chance(25);
    const Text nest = Loops(outputs, [&] {
      return Cat(
          {clears_after ? ""
                        : Cat({sums, total, " = ",
                               Pick({"0", "0", first, Value(0)}), ";\n"}),
           Loop(sum,
                [&] {
                  return Cat(
                      {Chance(35) ? Test(left, right, outputs.back(), sum) : "",
                       total, " += ", term(), ";\n",
                       has_second ? Fill(Pick({"w -= $0;\n", "w -= $0;\n",
                                               "if ($1 > w) w = $1;\n",
                                               "if ($1 < w) w = $1, u = 2;\n",
                                               "w = fmax_@(w, $0);\n",
                                               "if (k > 8) w += $0;\n"}),
                                         {term(), left})
                                  : ""});
                }),
           Fill(Pick({"$0 = $1;\n", "$0 += $1;\n", "$0 = $1 * $2;\n",
                      "$0 = clamp_@($1 + $2);\n"}),
                {first, total, Value(0)}),
           has_second ? second + " = w;\n" : "",
           clears_after ? "u = 0, w = 1;\n" : ""});
    });
    return clears_after ? Cat({"{\n", sums, nest, "y += u;\n}\n"}) : nest;
  }

  // A padded convolution, or one of its gradients, in any loop order.
  Text Window() {
    const Counter plane = {Fresh("j"), Bound(0)};
    const Counter place = {Fresh("j"), Bound(1)};
    const Counter tap = {Fresh("j"), Pick({"3", "5", "k % 6", "k"})};
    const Counter other = {Fresh("j"), Pick({"2", "n % 7", "k % 9"})};
    const Text at =
        Fill(Pick({"($0 + $1)", "((int)$0 + (int)$1 - 1)",
                   "((int)$0 + (int)$1 - k / 2)", "((int)$0 * 2 + (int)$1 - 2)",
                   "((int)$0 - (int)$1)"}),
             {place.name, tap.name});
    const Text test = Fill(
        Pick({"if ($0 < 0 || $0 >= m) continue;\n", "if ($0 >= 0 && $0 < m) ",
              "if ($0 >= 0) if ($0 < k) ", "if ($0 == 3) ", ""}),
        {at});
    const auto in = [&](const Text& array, const Counter& row,
                        const Text& column) {
      return Cat({array, "[(int)", row.name, " * ",
                  Pick({"m", "m", "s", "140"}), " + (int)", column, "]"});
    };
    const Text weight =
        in("d", plane, Cat({other.name, " * 5 + (int)", tap.name}));
    const int kind = Below(3);
    const Text target =
        kind == 0 ? in("a", plane, place.name)
        : kind == 1
            ? in("a", other, at)
            : in("a", plane, Cat({other.name, " * 5 + (int)", tap.name}));
    const Text term =
        Cat({"(@)", kind == 1 ? in("c", plane, place.name) : in("c", other, at),
             " * (@)", kind == 2 ? in("d", plane, place.name) : weight});
    const Text guarded = test.ends_with("continue;\n")
                             ? "if (!(" + at + " < 0 || " + at + " >= m)) "
                             : test;
    if (kind == 0 && Chance(50)) {
      return Loops({plane, place}, [&] {
        return Cat({"@ u = 1;\n",
                    Loops({other, tap},
                          [&] {
                            return Cat({in_for_ ? test : guarded, "u += ", term,
                                        ";\n"});
                          }),
                    target, " = u;\n"});
      });
    }
    Counters order = {plane, place, other, tap};
    if (Chance(50)) Shuffle(order);
    return Loops(order, [&] {
      return Cat({in_for_ ? test : guarded, target, " += ", term, ";\n"});
    });
  }

  // A stencil in place, a recurrence, or steps between two grids.
  Text Neighbours() {
    const Counters grid = {{Fresh("j"), Bound(0)}, {Fresh("j"), Bound(1)}};
    const Text stride = Pick({"(m + 6)", "(m + 6)", "72", "s"});
    const auto near = [&](const Text& array, const Texts& rows) {
      return Cat({array, "[((int)", grid[0].name, " + ", Pick(rows), ") * ",
                  stride, " + (int)", grid[1].name, " + ",
                  Pick({"0", "1", "2", "3", "4"}), "]"});
    };
    const auto sweep = [&](const Text& to, const Text& from,
                           const Texts& rows) {
      return Loops(grid, [&] {
        return Cat({near(to, {"1"}), " = (", near(from, rows), " + ",
                    near(from, rows), " - ", near(from, {"1"}), ") / 3 + ",
                    Value(0), ";\n", Chance(15) ? Accumulation() : ""});
      });
    };
    if (Chance(60)) return sweep("a", "a", {Pick({"0", "1"}), "1", "0"});
    return Cat({"for (int r = 0; r < 3; r++) {\n", sweep("a", "b", {"0", "2"}),
                Chance(20) ? HostStatement() : "", sweep("b", "a", {"1", "2"}),
                "}\n"});
  }

  Text HostStatement() {
    return Fill(Pick({"x = a[$0];\n", "c[$0] = 2;\n", "a[$0] += b[$1];\n",
                      "if (a[$0] > 0) d[$1] = 1;\n", "y = sum_@(a + $0, m);\n",
                      "memset(c + $0, 0, k * sizeof *c);\n", "ix[m] = k;\n",
                      "axpy_@(b + $0, a, a[$1], n);\n", "p->n = ix[k];\n",
                      "{ @ *w = a; a = b; b = w; }\n", "total += a[ix[m]];\n",
                      "split_@(a[$0], &b[$1], a);\n", "*q = m;\n",
                      "total += table_@[n / 2][m / 2];\n",
                      ("switch (k % 3) { case 0: i0 = 1; break; case 1: a[1] = "
                       "b[0]; default: total += i1; }\n")}),
                {Pick({"0", "n", "m - 1", "n * m - 1", "(n - 1) * s"}),
                 Pick({"0", "1", "k", "n * k / 2"})});
  }

  const Text seed_;
  std::mt19937 random_;
  const Text type_;
  // No subscript in a loop is negative, so counters may be unsigned.
  const bool is_forward_;
  // How often, in percent, a construct takes an unusual form.
  const int oddness_;
  // How often, in percent, a matrix is a table of pointers.
  const int rows_;
  std::array<Text, 4> types_;
  Counters open_;
  Texts scalars_;
  bool in_for_ = false;
  int names_ = 0;
};

}  // namespace

std::string GenerateProgram(int first_seed, int count) {
  Text functions = "#include \"support.inc\"\n\n";
  Text calls;
  for (int seed = first_seed; seed < first_seed + count; ++seed) {
    FunctionWriter writer(seed);
    functions += writer.Definition();
    calls += writer.Call();
  }
  return functions + "int main(void) {\ninitialise();\n" + calls + "}\n";
}

}  // namespace sluice::differential
