// The examples read a file rightly, or refuse it and say why.

#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

class ExampleReadersTest : public Sandbox {
 protected:
  void Build(const std::string& example, const std::string& flags) const {
    Output("cc '" SLUICE_SOURCE "/examples/" + example + "' -o a " + flags);
  }

  void ExpectRefusal(const std::string& script,
                     const std::string& words) const {
    const Outcome outcome = Shell(script);
    EXPECT_EQ(outcome.exit_code, 1) << words;
    EXPECT_THAT(outcome.err, testing::HasSubstr(words));
  }

  // `idx FILE HEADER SIZE` writes a gzipped file of zeros.
  static constexpr char kIdx[] =
      R"(idx() { { printf "$2"; head -c $3 /dev/zero; } | gzip -1 > $1-ubyte.gz; }
      spoil() { printf crc! | dd of=$1 bs=1 seek=$(($(stat -c %s $1) - 8)) conv=notrunc; }
      )";
};

TEST_F(ExampleReadersTest, Ratings) {
  Build("factorisation.c", "-lm");
  Write("r", "3\t7\t4.5\t901\n5\t2\t1\t902\n");
  const std::string right = Output("./a r 1");
  EXPECT_THAT(right, testing::StartsWith("2 ratings of 8 items by 6 users"));
  for (const char* same :
       {"3\t7\t4.5\t901\r5\t2\t1\t902\r", "3::7::4.5\r\n\r\n5::2::1",
        " 3  7 4.5 \n5 2 1\n", "# user item rating\n3.0e+00 7 4.5\n5 2 1\n",
        "\xEF\xBB\xBFu;i;r\n3;7;4,5\n;;\n5;2;1\n",
        (",movieId,title,userId,rating\n0,7,\"a, \"\"b\"\"\",3.0,\"4.5\"\n"
         "1,2,c,5.0,1\n")}) {
    Write("r", same);
    EXPECT_EQ(Output("./a r 1"), right) << same;
  }
  const std::pair<std::string, const char*> refused[] = {
      {"n/a\t7\t4\t901\n5\t2\t1\t902\n", "r:1: expected a user"},
      {"3\t7\t4\t901\n\t2\t1\t902\n", "r:2: expected a user"},
      {"3 7 4 901\n 2 1 902\n", "r:2: not as many columns"},
      {"3,7,4\n5,2,1,5\n", "r:2: not as many columns"},
      {"3;1.000;4\n", "not: 1.000"},
      {"3,7,4 stars\n", "expected a rating, not: 4 stars"},
      {"user_id,item_id,timestamp,stars\n3,7,901,4\n",
       "r:1: name one column each"},
      {"user,item,when,stars\n3,7,901,4\n", "r:1: name one column each"},
      {"user,item,rating_time\n3,7,901\n", "r:1: name one column each"},
      {",a,b,c\n0,3,7,4\n", "r:1: name one column each"},
      {std::string("3,7,4\n\0", 7), "r:2: not plain text"}};
  for (const auto& [text, words] : refused) {
    Write("r", text);
    ExpectRefusal("./a r 1", words);
  }
  ExpectRefusal("./a . 1", "Is a directory");
}

TEST_F(ExampleReadersTest, TrainingImages) {
  Build("fashion_mlp.c", "-lz -lm");
  const std::string good = std::string(kIdx) + R"(start='\0\0\10\3\0\0\0\144'
    for set in train t10k; do
      idx $set-images-idx3 "$start\0\0\0\34\0\0\0\34" 78400
      idx $set-labels-idx1 '\0\0\10\1\0\0\0\144' 100
    done; )";
  Output(good + "./a . 1");
  ExpectRefusal(
      good +
          R"(idx t10k-images-idx3 "$start\0\0\0\40\0\0\0\40" 102400; ./a . 1)",
      "is not a Fashion-MNIST file");
  ExpectRefusal(
      good + R"(idx t10k-labels-idx1 '\0\0\10\1\0\0\0\144' 101; ./a . 1)",
      "too long");
  ExpectRefusal(good + "spoil t10k-images*; ./a . 1", "damaged");
  ExpectRefusal(good + "truncate -s -4 t10k-images*; ./a . 1", "cut short");
}

TEST_F(ExampleReadersTest, TheClientsLabels) {
  Build("fashion_client.c", R"(-lz '-DDATA="./"')");
  ExpectRefusal(std::string(kIdx) + R"(
    idx t10k-images-idx3 '\0\0\10\3\0\0\47\20\0\0\0\34\0\0\0\34' 7840000
    idx t10k-labels-idx1 '\0\0\10\1\0\0\47\20' 9999; ./a 0)",
                "labels-idx1-ubyte.gz is damaged");
}

TEST_F(ExampleReadersTest, TheServicesWeights) {
  Write("main.c", "int load_weights(); int main() { return load_weights(); }");
  Build("fashion_service.c", "main.c");
  Output(
      "echo -n fashion1 > fashion.weights; "
      "truncate -s 407088 fashion.weights; ./a");
  ExpectRefusal("echo >> fashion.weights; ./a", "too long");
}

}  // namespace
}  // namespace sluice::tools
