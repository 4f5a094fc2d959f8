#include "tests/winnow/tool_fixture.h"
#include "winnow/frontier.h"

namespace winnow::test {
namespace {

using FrontierCommand = ToolFixture;

TEST_F(FrontierCommand, ShowsCountsAndFailuresAndQueuesThoseAgain) {
  ASSERT_OK_AND_ASSIGN(auto db, DB::Open(store_));
  EXPECT_THAT(Winnow({"frontier", store_}), Exits(2, "has no frontier"));
  ASSERT_OK(Frontier::Open(*db));
  ASSERT_OK_AND_ASSIGN(Frontier shop, Frontier::Open(*db, "shop"));
  for (const std::string_view key : {"/cart", "\xff\x01"}) {
    ASSERT_OK_AND_ASSIGN(const auto task, shop.Take({key, "data", 2, "host"}));
    ASSERT_OK(shop.Fail(task->lease, {"no\x1b[2J answer"}));
  }
  ASSERT_OK(shop.Take({"/leased"}));
  ASSERT_OK(shop.Push({"/queued"}));

  EXPECT_THAT(Winnow({"frontier", store_}), Prints("\"\": 0 queued, 0 leased, 0 done, 0 failed\n"
                                                   "shop: 1 queued, 1 leased, 0 done, 2 failed\n"
                                                   "  /cart\tattempt 1\tno\\x1b[2J answer\n"
                                                   "  ff01\tattempt 1\tno\\x1b[2J answer\n"));
  EXPECT_THAT(Winnow({"frontier", store_, "--set", "shop", "--json"}),
              Exits(0, R"({"frontier":"shop","key_hex":"ff01","payload":"data","group":"host",)"));
  EXPECT_THAT(Winnow({"frontier", store_, "--set", "shops"}), Exits(2, "no frontier \"shops\""));
  EXPECT_EQ(Winnow({"frontier", store_, "--retry-failed"}).exit_code, 2) << "it has a writer";
  db.reset();
  EXPECT_THAT(Winnow({"frontier", store_, "--set", "shop", "--retry-failed"}),
              Prints("shop: 4 queued, 0 leased, 0 done, 0 failed\n"));
}

}  // namespace
}  // namespace winnow::test
