#include "samples/schema.h"

#include "base/limits.h"
#include "base/testing.h"
#include "samples/partitioning.h"
#include "samples/testing.h"

namespace croupier {
namespace {

TEST(CheckSchema, NamesTheFieldAtFault) {
  EXPECT_TRUE(CheckSchema(RichSchema()).ok());
  EXPECT_TRUE(Fails(CheckSchema(SchemaOf({TextField("a"), BytesField("a")})),
                    Code::kInvalidArgument, "\"a\"", "twice"));
  EXPECT_TRUE(
      Fails(CheckSchema(SchemaOf({TensorField("x", v1::DTYPE_UNSPECIFIED)})),
            Code::kInvalidArgument, "\"x\"", "dtype"));
  EXPECT_TRUE(
      Fails(CheckSchema(SchemaOf({RowsField("x", v1::DTYPE_INT8, {0})})),
            Code::kInvalidArgument, "extent 0"));
  EXPECT_TRUE(Fails(CheckSchema(SchemaOf({TensorField(
                        "x", v1::DTYPE_INT8, {1 << 20, int64_t{1} << 44})})),
                    Code::kResourceExhausted, "256 MiB"));
  v1::Schema range = SchemaOf({});
  range.set_range(true);
  EXPECT_TRUE(Fails(CheckSchema(range), Code::kInvalidArgument, "range"));
}

TEST(CheckSameSchema, NamesBothSides) {
  const v1::Schema stored = SchemaOf({TensorField("x", v1::DTYPE_UINT8, {2})});
  EXPECT_TRUE(CheckSameSchema(stored, stored).ok());
  EXPECT_TRUE(Fails(
      CheckSameSchema(stored, SchemaOf({RowsField("x", v1::DTYPE_UINT8, {2})})),
      Code::kFailedPrecondition, "uint8[2]", "uint8[*, 2]"));
  EXPECT_TRUE(Fails(CheckSameSchema(stored, SchemaOf({})),
                    Code::kFailedPrecondition, "\"x\"", "no fields"));
  EXPECT_TRUE(Fails(CheckSameSchema(stored, {}), Code::kFailedPrecondition,
                    "integer labels", "no labels"));
}

TEST(PartitionRule, DefaultsToAMebibyteAndAtLeastOneSample) {
  const v1::PartitionRule rule = Must(ResolveRule({}));
  auto samples = [&](int64_t bytes) {
    return UniformPartitionSamples(
        SchemaOf({TensorField("x", v1::DTYPE_UINT8, {bytes})}), rule);
  };
  EXPECT_EQ(UniformPartitionSamples({}, rule), 65'536);
  EXPECT_EQ(samples(1024 - 16), 1024);
  EXPECT_EQ(samples(5 * kMiB), 1);
  EXPECT_EQ(UniformPartitionSamples(RichSchema(), rule), 0);
}

}  // namespace
}  // namespace croupier
